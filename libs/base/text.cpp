#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

namespace funnel {

namespace {

// Swapping two neighbours counts as one edit, and case as none.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [](char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) ==
           std::tolower(static_cast<unsigned char>(b));
  };
  std::vector table(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        table[i][j] = i + j;
        continue;
      }
      table[i][j] = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                              table[i - 1][j - 1] + (same(from[i - 1], to[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(from[i - 1], to[j - 2]) && same(from[i - 2], to[j - 1])) {
        table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
      }
    }
  }
  return table.back().back();
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    joined.append(i == 0 ? "" : separator).append(parts[i]);
  }
  return joined;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string listed(const std::vector<std::string>& parts, std::string_view conjunction) {
  if (parts.size() < 2) {
    return join(parts, "");
  }
  return join({parts.begin(), parts.end() - 1}, ", ") + " " + std::string(conjunction) + " " +
         parts.back();
}

std::string in_quotes(std::string_view text) { return '"' + std::string(text) + '"'; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  boost::replace_all(text, from, to);
  return text;
}

std::string shell_word(const std::string& text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:,").find(static_cast<char>(letter)) != std::string_view::npos;
  });
  return plain ? text : "'" + replaced(text, "'", R"('\'')") + "'";
}

std::string with_commas(double whole_number) {
  std::string text = fmt::format("{:.0f}", whole_number);
  for (std::size_t end = text.size(); end > 3; end -= 3) {
    text.insert(end - 3, ",");
  }
  return text;
}

std::string counted(double count, std::string_view noun) {
  return fmt::format("{} {}{}", count < 100 ? fmt::format("{:.3g}", count) : with_commas(count),
                     noun, count == 1 ? "" : "s");
}

bool is_identifier(std::string_view text) {
  return !text.empty() && text[0] >= 'a' && text[0] <= 'z' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestCompared = 100;
  word = word.substr(0, kLongestCompared);
  const std::size_t allowed = std::max<std::size_t>(1, (word.size() + 1) / 3);
  const std::string* best = nullptr;
  std::size_t best_distance = allowed + 2;
  for (const std::string& candidate : known) {
    std::size_t distance = edit_distance(word, candidate);
    if (distance > allowed) {
      // "read" for "disk_read", "num_threads" for "threads".
      const bool contained = std::min(word.size(), candidate.size()) >= 3 &&
                             (candidate.find(word) != std::string::npos ||
                              word.find(candidate) != std::string_view::npos);
      distance = allowed + (contained ? 1 : 2);
    }
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best == nullptr ? "" : " Did you mean " + in_quotes(*best) + "?";
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  return did_you_mean(word, known) + (known.empty() ? "" : " Choices: " + join(known, ", ") + ".");
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const int ones = std::countl_one(lead);
    const std::string_view letter = text.substr(0, std::max(ones, 1));
    const bool well_formed =
        ones == 0 || (lead >= 0xc2 && lead <= 0xf4 &&
                      std::ranges::count_if(letter, is_continuation) == ones - 1);
    const bool control =
        (lead < 0x20 && lead != '\n') || lead == 0x7f ||
        (well_formed && lead == 0xc2 && static_cast<unsigned char>(letter[1]) < 0xa0);
    // U+202A to U+202E and U+2066 to U+2069 reorder the text that follows.
    const bool reorders = (letter >= "\xe2\x80\xaa" && letter <= "\xe2\x80\xae") ||
                          (letter >= "\xe2\x81\xa6" && letter <= "\xe2\x81\xa9");
    safe += well_formed && !control && !reorders ? letter : "?";
    text.remove_prefix(well_formed ? letter.size() : 1);
  }
  return safe;
}

std::size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace funnel
