#include "results/file/named_secrets.hpp"

#include <algorithm>
#include <cctype>

#include "base/hidden.hpp"
#include "base/text.hpp"
#include "results/file/harmless.hpp"

namespace funnel {

namespace {

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

// Of the : or = at this place.
bool follows_secret_name(std::string_view text, std::size_t sign) {
  const std::size_t end = sign > 0 && is_quote(text[sign - 1]) ? sign - 1 : sign;
  std::size_t start = end;
  while (start > 0 && (std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0 ||
                       text[start - 1] == '_' || text[start - 1] == '-')) {
    --start;
  }
  const std::string_view name = text.substr(start, end - start);
  if (text[sign] == '=' && start > 0 && (text[start - 1] == '?' || text[start - 1] == '&')) {
    return true;
  }
  // What follows NoCredentialsError is the cause that the user is looking for.
  return names_secret(name) && !name.ends_with("Error") && !name.ends_with("Exception");
}

// The start and the end of the value that comes next, within its quotes if it has any.
std::pair<std::size_t, std::size_t> value_from(const std::string& text, std::size_t start) {
  start = std::min(text.find_first_not_of(" [", start), text.size());
  start += text[start] == 'b' && is_quote(text[start + 1]) ? 1 : 0;
  std::string ends = " \t\r\n&,)]}\"'";
  if (is_quote(text[start])) {
    ends = {text[start++], '\n'};
  }
  for (const std::string_view scheme : {"bearer ", "basic ", "token "}) {
    start += lower_case(text.substr(start, scheme.size())) == scheme ? scheme.size() : 0;
  }
  return {start, std::min(text.find_first_of(ends, start), text.size())};
}

}  // namespace

std::string without_named_secrets(std::string text) {
  // "exit code: 137" has none.
  constexpr std::size_t kShortest = 4;
  for (std::size_t sign = text.find_first_of(":="); sign != std::string::npos;
       sign = text.find_first_of(":=", sign + 1)) {
    if (follows_secret_name(text, sign)) {
      const auto [start, end] = value_from(text, sign + 1);
      if (end - start >= kShortest && text.compare(start, end - start, "None") != 0) {
        text.replace(start, end - start, kHidden);
      }
    }
  }
  return text;
}

}  // namespace funnel
