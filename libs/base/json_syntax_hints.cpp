#include "base/json_syntax_hints.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace funnel {

std::string syntax_hint(std::string_view text, std::size_t offset) {
  constexpr const char* kCurly = "this is a curly quote. Use straight ones (\")";
  constexpr const char* kCapital = "write true, false and null in lower case";
  constexpr std::array<std::pair<std::string_view, const char*>, 11> kHints{
      {{"“", kCurly},
       {"”", kCurly},
       {"„", kCurly},
       {"'", "strings take double quotes (\")"},
       {";", "this is a semicolon. Commas go between values, and nothing after the last bracket"},
       {"#", "a comment starts with //"},
       {"\xc2\xa0", "this is a no-break space. Use a plain one"},
       {"```", "this is Markdown's fence. Remove its lines"},
       {"True", kCapital},
       {"False", kCapital},
       {"None", kCapital}}};
  if (offset > 0 && offset <= text.size() && text[offset - 1] == '\\') {
    return "a backslash starts an escape. Write paths with /";
  }
  const std::string_view rest = text.substr(std::min(offset, text.size()));
  for (const auto& [start, hint] : kHints) {
    if (rest.starts_with(start)) {
      return hint;
    }
  }
  return "";
}

}  // namespace funnel
