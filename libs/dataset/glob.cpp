#include "dataset/glob.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace funnel::disk {

namespace {

std::string_view without_leading_dot(std::string_view name) {
  return name.substr(name.starts_with("./") ? 2 : 0);
}

}  // namespace

Glob::Glob(std::string typed) : typed_(std::move(typed)) {
  int depth = 0;
  bool is_escaped = false;
  for (const char letter : replaced(std::string(without_leading_dot(typed_)), "**/", "?(*/)")) {
    if (std::exchange(is_escaped, !is_escaped && letter == '\\')) {
      pattern_ += letter;
    } else if (letter == '{') {
      ++depth;
      pattern_ += "@(";
    } else if (letter == '}' && depth > 0) {
      --depth;
      pattern_ += ')';
    } else {
      pattern_ += letter == ',' && depth > 0 ? '|' : letter;
    }
  }
}

bool Glob::matches(std::string_view name) const {
  const bool is_path = typed_.find('/') != std::string::npos;
  const std::string subject(is_path ? without_leading_dot(name) : name.substr(name.rfind('/') + 1));
  const auto fits = [this](const std::string& text) {
    return is_set() && fnmatch(pattern_.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
  };
  if (fits(subject)) {
    return true;
  }
  // A second spelling would let in what a pattern such as !(*.PNG) keeps out.
  const std::size_t dot = std::min(subject.rfind('.'), subject.size());
  const std::string lowered = subject.substr(0, dot) + lower_case(subject.substr(dot));
  return lowered != subject && typed_.find('!') == std::string::npos && fits(lowered);
}

}  // namespace funnel::disk
