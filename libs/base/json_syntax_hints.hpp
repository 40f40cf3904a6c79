#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace funnel {

// The cause of a syntax error at this offset, if it is a habit of another language or of a word
// processor. Otherwise empty.
std::string syntax_hint(std::string_view text, std::size_t offset);

}  // namespace funnel
