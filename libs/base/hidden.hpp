// What stands in a stored file for a value that may be a secret: <hidden>, or <hidden:DIGEST>.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace funnel {

inline constexpr std::string_view kHidden = "<hidden>";
inline constexpr std::string_view kHiddenStart = "<hidden";

inline bool has_hidden(std::string_view text) {
  return text.find(kHidden) != std::string_view::npos ||
         text.find("<hidden:") != std::string_view::npos;
}

// A command or config that is copied from such a file must not run with other values unnoticed.
inline void refuse_hidden(const std::string& text) {
  if (has_hidden(text)) {
    reject(text + " lacks a value that Funnel hid, since it might be a secret. Put yours back.");
  }
}

}  // namespace funnel
