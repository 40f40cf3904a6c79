#include "base/json_document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/json_syntax_hints.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMaxNesting = 64;
constexpr std::size_t kMaxValues = 100'000;
constexpr std::size_t kMaxKeysInObject = 2'000;
constexpr std::size_t kMaxKeyBytes = 256;

constexpr const char* kSpace = " \t\r\n";

// The offset of the closing quote of the string that opens at start.
std::size_t string_end(const std::string& text, std::size_t start) {
  std::size_t at = start + 1;
  while (at < text.size() && text[at] != '"' && text[at] != '\n') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return at;
}

}  // namespace

// Notes where each value starts, and finds the mistakes that a plain parse would let through.
class Document::Locator : public nlohmann::json_sax<Json> {
 public:
  Locator(Document& document, std::istringstream& input) : document_(&document), input_(&input) {}

  bool null() override { return scalar(); }
  bool boolean(bool /*value*/) override { return scalar(); }
  bool number_integer(number_integer_t /*value*/) override { return scalar(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return scalar(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return scalar();
  }
  bool string(string_t& /*value*/) override { return scalar(); }
  bool binary(binary_t& /*value*/) override { return scalar(); }
  bool start_object(std::size_t /*size*/) override { return open(false); }
  bool start_array(std::size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    const std::size_t start = token_start();
    if (name.size() > kMaxKeyBytes || open_.back().keys.size() == kMaxKeysInObject) {
      reject(fmt::format("{}: an object may have up to {} keys, each of up to {} bytes.",
                         document_->place_at(start), with_commas(kMaxKeysInObject), kMaxKeyBytes));
    }
    if (!open_.back().keys.insert(name).second) {
      reject(fmt::format("{}: the key \"{}\" appears twice.", document_->place_at(start), name));
    }
    member_ = is_placed() ? noted(member_path(open_.back().path, name), start) : "";
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    constexpr std::size_t kLongestShown = 160;
    // The library's text starts with its own id and position.
    std::string cause = error.what();
    const std::size_t detail = cause.find(" - ");
    cause = cause.substr(detail == std::string::npos ? cause.find("] ") + 2 : detail + 3);
    const std::size_t at = std::max<std::size_t>(position, 1) - 1;
    const std::string hint = syntax_hint(document_->text_, at);
    reject(fmt::format("{}: not valid JSON: {}.", document_->place_at(at),
                       hint.empty() ? cause.substr(0, kLongestShown) : hint));
  }

 private:
  struct Container {
    std::string path;
    bool is_array = false;
    std::size_t elements = 0;
    std::set<std::string> keys;
  };

  // The token that was just read starts at the first thing after the one before.
  std::size_t token_start() {
    const std::size_t start = document_->text_.find_first_not_of(" \t\r\n,:", consumed_);
    consumed_ =
        static_cast<std::size_t>(input_->rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    return start;
  }

  // Deeper values lie inside a stage's parameter, and no message points at them.
  [[nodiscard]] bool is_placed() const { return open_.size() <= 3; }

  std::string noted(std::string path, std::size_t start) {
    last_ = document_->advanced(last_, start);
    document_->places_[path] = last_;
    return path;
  }

  std::string begin_value() {
    const std::size_t start = token_start();
    if (++values_ > kMaxValues) {
      reject(fmt::format("{}: a config may have up to {} values.", document_->place_at(start),
                         with_commas(kMaxValues)));
    }
    if (!is_placed()) {
      return "";
    }
    if (!open_.empty() && !open_.back().is_array) {
      return member_;
    }
    return noted(open_.empty() ? "" : element_path(open_.back().path, open_.back().elements++),
                 start);
  }

  bool scalar() {
    begin_value();
    return true;
  }

  bool open(bool is_array) {
    if (open_.size() == kMaxNesting) {
      reject(fmt::format("{}: nested more than {} deep.", document_->place_at(consumed_),
                         kMaxNesting));
    }
    open_.push_back({.path = begin_value(), .is_array = is_array});
    return true;
  }

  bool close() {
    token_start();
    open_.pop_back();
    return true;
  }

  Document* document_;
  std::istringstream* input_;
  std::size_t consumed_ = 0;
  std::size_t values_ = 0;
  Place last_;
  std::vector<Container> open_;
  std::string member_;
};

Document::Document(const std::string& content, std::string name)
    : name_(std::move(name)), original_(to_utf8(content)), text_(original_) {
  if (text_.find('\0') != std::string::npos) {
    reject(name_ +
           " is not a text file in UTF-8, or in UTF-16 with a byte-order mark. Give a JSON config, "
           "or a dataset: a folder of images, tar shards, an LMDB or a list.");
  }
  blank_comments();
  blank_trailing_commas();
  if (text_.find_first_not_of(kSpace) == std::string::npos) {
    reject(name_ + " is empty. \"funnel init\" writes a config to start from.");
  }
  std::istringstream input(text_);
  Locator locator(*this, input);
  Json::sax_parse(input, &locator);
  root_ = Json::parse(text_);
}

std::string Document::place(const std::string& path) const {
  const auto found = places_.find(path);
  return found == places_.end() ? name_ : text_of(found->second);
}

Document::Place Document::advanced(Place from, std::size_t offset) const {
  for (; from.offset < std::min(offset, original_.size()); ++from.offset) {
    if (const char byte = original_[from.offset]; byte == '\n') {
      ++from.line;
      from.column = 1;
    } else if (!is_continuation(byte)) {
      ++from.column;
    }
  }
  return from;
}

std::string Document::text_of(const Place& place) const {
  return fmt::format("{}:{}:{}", name_, place.line, place.column);
}

std::string Document::place_at(std::size_t offset) const { return text_of(advanced({}, offset)); }

// Both overwrite with spaces, so that everything else keeps its place.
void Document::blank_comments() {
  for (std::size_t at = 0; at < text_.size(); ++at) {
    std::size_t end = at;
    if (text_[at] == '"') {
      at = string_end(text_, at);
    } else if (text_.compare(at, 2, "//") == 0) {
      end = std::min(text_.find_first_of("\r\n", at), text_.size());
    } else if (text_.compare(at, 2, "/*") == 0) {
      end = text_.find("*/", at + 2);
      if (end == std::string::npos) {
        reject(place_at(at) + ": this comment is never closed.");
      }
      end += 2;
    }
    for (std::size_t blank = at; blank < end; ++blank) {
      text_[blank] = text_[blank] == '\n' ? '\n' : ' ';
    }
  }
}

void Document::blank_trailing_commas() {
  char previous = '[';
  for (std::size_t at = text_.find_first_not_of(kSpace); at < text_.size();) {
    const std::size_t end = text_[at] == '"' ? string_end(text_, at) : at;
    const std::size_t next = text_.find_first_not_of(kSpace, end + 1);
    const char current = text_[at];
    if (current == ',' && previous != '[' && previous != '{' && next != std::string::npos &&
        (text_[next] == ']' || text_[next] == '}')) {
      text_[at] = ' ';
    }
    previous = current;
    at = next;
  }
}

std::string member_path(const std::string& parent, const std::string& key) {
  return parent.empty() ? key : parent + "." + key;
}

std::string element_path(const std::string& parent, std::size_t index) {
  return fmt::format("{}[{}]", parent, index);
}

}  // namespace funnel
