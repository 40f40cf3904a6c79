#include "results/file/json_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/output_file.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostFileBytes = std::size_t{1} << 30U;
constexpr int kMostNesting = 200;

// The index of the closing quote, or the text's size.
std::size_t end_of_string(std::string_view text, std::size_t opening) {
  std::size_t at = opening + 1;
  while (at < text.size() && text[at] != '"') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at, text.size());
}

// The length of the spelling of a number that is not finite, if the text starts with one.
std::size_t non_finite_length(std::string_view text) {
  if (text.front() != '-' && text.front() < 'A') {
    return 0;
  }
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  for (const std::string_view word : {"NaN", "nan", "Infinity", "inf"}) {
    if (text.substr(sign).starts_with(word)) {
      return sign + word.size();
    }
  }
  return 0;
}

// Keeps the line breaks, so that the parser's messages give the right line.
std::string as_strict_json(std::string_view text, const std::string& name) {
  std::string strict;
  strict.reserve(text.size());
  std::size_t copied = 0;
  const auto put_null = [&](std::size_t from, std::size_t to) {
    strict.append(text.substr(copied, from - copied)).append("null");
    strict.append(std::ranges::count(text.substr(from, to - from), '\n'), '\n');
    copied = to;
  };
  int depth = 0;
  bool is_funnel = false;
  std::string_view key;
  std::size_t value_start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool skipping = is_funnel && key == "benchmarks";
    if (letter == '"') {
      const std::size_t end = end_of_string(text, at);
      key = depth == 1 ? text.substr(at + 1, end - at - 1) : key;
      at = end;
    } else if (letter == '{' || letter == '[') {
      if (depth == 1) {
        is_funnel |= key == "funnel";
        value_start = at;
      }
      if (++depth > kMostNesting) {
        reject(fmt::format("{}: not a result: it nests over {} deep.", name, kMostNesting));
      }
    } else if (letter == '}' || letter == ']') {
      if (--depth == 1 && skipping) {
        put_null(value_start, at + 1);
      }
    } else if (const std::size_t length = skipping ? 0 : non_finite_length(text.substr(at));
               length > 0) {
      put_null(at, at + length);
      at += length - 1;
    }
  }
  return strict.append(text.substr(copied));
}

}  // namespace

bool is_watch_file(const std::filesystem::path& file) {
  std::error_code ignored;
  return is_regular_file(file, ignored) &&
         read_file(file, 100).value_or("").find("\"watch_schema_version\"") != std::string::npos;
}

bool is_json_with(const std::filesystem::path& file, const std::string& pointer) {
  constexpr std::size_t kHeadBytes = 1U << 22U;
  const Json::json_pointer place(pointer);
  try {
    // The head spares reading a checkpoint, or parsing a dataset's annotations.
    return head_of(file, kHeadBytes).find('"' + place.back() + '"') != std::string::npos &&
           read_json_file(file).contains(place);
  } catch (const Error&) {
    return false;
  }
}

Json read_json_file(const std::filesystem::path& file) {
  const std::string name = file.string();
  std::optional<std::string> content = read_file(file, kMostFileBytes);
  if (!content) {
    reject(fmt::format("cannot read {}: {}", name, errno_text()));
  }
  if (content->size() == kMostFileBytes) {
    reject(name + ": it is over 1 GiB, which is more than any result.");
  }
  content = to_utf8(*content);
  const std::size_t first = content->find_first_not_of(" \t\r\n");
  if (first == std::string::npos) {
    reject(name + ": the file is empty.");
  }
  if ((*content)[first] != '{') {
    reject(name + ": not a result of Funnel or Google Benchmark, which would start with {.");
  }
  const std::string strict = as_strict_json(*content, name);
  try {
    return Json::parse(strict);
  } catch (const Json::parse_error& error) {
    if (error.byte > strict.size()) {
      reject(name + ": the file is truncated: it ends in the middle of its JSON.");
    }
    const std::string_view read = std::string_view(strict).substr(0, error.byte - 1);
    reject(fmt::format("{}:{}: not a result: this is not valid JSON.", name,
                       std::ranges::count(read, '\n') + 1));
  } catch (const Json::out_of_range&) {
    reject(name + ": not a result: it has a number that is too large.");
  }
}

}  // namespace funnel
