#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace funnel {

std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replaced(std::string text, std::string_view from, std::string_view to);
// Without ASCII white space at either end.
std::string_view trim(std::string_view text);
// Of ASCII letters only.
std::string lower_case(std::string text);
// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& parts, std::string_view conjunction = "and");
std::string in_quotes(std::string_view text);
// Quoted, if a shell would not take it as it is.
std::string shell_word(const std::string& text);
// "70,112".
std::string with_commas(double whole_number);
// "1 core", "1.5 cores", "2,000 images".
std::string counted(double count, std::string_view noun);

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> words);
// Whether text matches [a-z][a-z0-9_]*.
bool is_identifier(std::string_view text);

// The end of a message about an unknown word: ` Did you mean "x"?` if one is close, and the
// choices.
std::string suggest(std::string_view word, const std::vector<std::string>& known);
// The first half of that alone, or nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& known);

// Replaces what is not UTF-8, and control characters other than line feeds, so that a file name
// cannot steer a terminal.
std::string printable(std::string_view text);

// Whether a byte of UTF-8 is not the first of its letter.
inline bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}
// In letters.
std::size_t width_of(std::string_view text);

}  // namespace funnel
