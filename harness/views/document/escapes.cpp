#include "views/document/escapes.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace funnel::reporting {

namespace {

// Also without Unicode's own line breaks, and the two letters that XML forbids.
std::string inert(std::string_view text) {
  std::string safe = printable(text);
  for (std::size_t place = 0; place + 2 < safe.size(); ++place) {
    const std::string_view letter = std::string_view(safe).substr(place, 3);
    const auto last = static_cast<unsigned char>(letter[2]);
    if ((letter.starts_with("\xe2\x80") && (last == 0xa8 || last == 0xa9)) ||
        (letter.starts_with("\xef\xbf") && last >= 0xbe)) {
      safe.replace(place, 3, "?");
    }
  }
  return safe;
}

std::string one_line(std::string_view text) {
  std::string line = inert(text);
  std::ranges::replace(line, '\n', ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return line.erase(0, line.find_first_not_of(' '));
}

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_markdown(std::string_view before, char letter, char next) {
  const auto in_word = [](char one) { return std::isalnum(static_cast<unsigned char>(one)) != 0; };
  switch (letter) {
    case '_':
      return before.empty() || !in_word(before.back()) || !in_word(next);
    case '+':
      return before.empty() && next == ' ';
    case ':':  // links and emoji
      return next != ' ';
    case '.':
    case ')':  // links and numbered lists
      return before.ends_with("www") ||
             (next == ' ' && before.find_first_not_of("0123456789") == std::string_view::npos);
    default:
      return is_one_of(letter, "\\`*[]{}|~^$#") || (before.empty() && is_one_of(letter, "-="));
  }
}

}  // namespace

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : inert(text)) {
    if (is_one_of(letter, "<>&\"")) {
      escaped += "&#" + std::to_string(letter) + ';';
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string markdown_escaped(std::string_view text) {
  const std::string line = one_line(text);
  std::string escaped;
  for (std::size_t place = 0; place < line.size(); ++place) {
    const char letter = line[place];
    const char next = place + 1 < line.size() ? line[place + 1] : ' ';
    if (is_one_of(letter, "<>&")) {
      escaped += xml_escaped({&letter, 1});
    } else if (letter == '@') {
      // No backslash stops a mention or a mail link, but an invisible word joiner does.
      escaped += "@&#8288;";
    } else {
      escaped += is_markdown(std::string_view(line).substr(0, place), letter, next) ? "\\" : "";
      escaped += letter;
    }
  }
  return escaped;
}

std::string markdown_code(std::string_view text) {
  const std::string code = inert(text);
  std::string fence = "```";
  while (code.find(fence) != std::string::npos) {
    fence += '`';
  }
  return fence + '\n' + code + '\n' + fence;
}

std::string csv_escaped(std::string_view text) {
  std::string escaped = "\"";
  // Some locales' spreadsheets start a new cell at a semicolon, whatever the quotes say.
  bool starts_cell = true;
  for (const char letter : one_line(text)) {
    escaped += starts_cell && is_one_of(letter, "=+-@") ? "'" : "";
    escaped.append(letter == '"' ? 2 : 1, letter);
    starts_cell = letter == ';' || (starts_cell && is_one_of(letter, " \""));
  }
  return escaped + '"';
}

}  // namespace funnel::reporting
