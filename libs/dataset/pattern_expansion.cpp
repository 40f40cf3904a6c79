#include "dataset/pattern_expansion.hpp"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string_view>

#include "dataset/listing.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::disk {

namespace {

using Words = std::vector<std::string>;

void require_few_enough(std::uint64_t count) {
  if (count > 1'000'000) {
    throw BadInput("the braces in the dataset's path stand for over a million files");
  }
}

std::optional<std::uint32_t> range_end(std::string_view digits) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

// What the text between two braces stands for.
Words alternatives(std::string_view inside) {
  Words words;
  const std::size_t dots = inside.find("..");
  const std::string_view from = inside.substr(0, dots);
  const std::string_view to = dots == std::string_view::npos ? "" : inside.substr(dots + 2);
  if (const auto first = range_end(from), last = range_end(to); first && last) {
    const std::uint64_t low = std::min(*first, *last);
    const std::uint64_t high = std::max(*first, *last);
    require_few_enough(high - low);
    const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
    const std::size_t width =
        is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 0;
    for (std::uint64_t number = low; number <= high; ++number) {
      const std::string digits = std::to_string(number);
      words.push_back(std::string(width - std::min(width, digits.size()), '0') + digits);
    }
    return words;
  }
  if (inside.find(',') == std::string_view::npos) {
    return {"{" + std::string(inside) + "}"};
  }
  for (std::size_t start = 0; start <= inside.size();) {
    const std::size_t comma = std::min(inside.find(',', start), inside.size());
    words.emplace_back(inside.substr(start, comma - start));
    start = comma + 1;
  }
  return words;
}

void add_matches(const std::string& folder, const std::string& wildcards, Words& files) {
  std::string pattern;
  for (const char letter : folder) {
    pattern.append(std::string_view("*?[\\").find(letter) == std::string_view::npos ? "" : "\\");
    pattern.push_back(letter);
  }
  glob_t found{};
  if (glob((pattern + wildcards).c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found) == 0) {
    Words matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    std::erase_if(matches, [](const std::string& match) { return match.ends_with('/'); });
    std::ranges::sort(matches);  // byte by byte, whatever the locale
    files.insert(files.end(), matches.begin(), matches.end());
  }
  globfree(&found);
}

}  // namespace

std::vector<std::string> expand_braces(std::string_view text) {
  Words words{""};
  while (!text.empty()) {
    const std::size_t close = text.find('}');
    const std::size_t open = close == std::string_view::npos ? close : text.rfind('{', close);
    const bool has_group = open != std::string_view::npos;
    const Words endings =
        has_group ? alternatives(text.substr(open + 1, close - open - 1)) : Words{""};
    require_few_enough(words.size() * endings.size());
    Words longer;
    for (const std::string& word : words) {
      for (const std::string& ending : endings) {
        longer.emplace_back(word).append(text.substr(0, open)).append(ending);
      }
    }
    words = std::move(longer);
    text.remove_prefix(has_group ? close + 1 : text.size());
  }
  return words;
}

std::vector<std::string> files_matching(const std::string& pattern, const std::string& folder) {
  // Taken for "*", it would leave out the deeper files without a word.
  if (pattern.find("**", folder.size()) != std::string::npos) {
    throw BadInput("** is not supported, in " + pattern +
                   ". Give the folder, which is searched at every depth");
  }
  Words files;
  Cases missing;
  for (const std::string& rest : expand_braces(std::string_view(pattern).substr(folder.size()))) {
    if (std::error_code ignored; std::filesystem::exists(folder + rest, ignored)) {
      files.push_back(folder + rest);
    } else if (rest.find_first_of("*?[") != std::string::npos) {
      add_matches(folder, rest, files);
    } else {
      missing.add(folder + rest + " does not exist");
    }
  }
  if (missing.any()) {
    throw BadInput(missing.text());
  }
  if (files.empty()) {
    throw BadInput("no file matches " + pattern);
  }
  return files;
}

}  // namespace funnel::disk
