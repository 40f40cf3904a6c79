#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace funnel::sampling {

// The line of the instruction at this byte of a function's code, or else of the last one before it
// that has a line. Nullopt in the prologue that has none. The table may be corrupt.
std::optional<int> line_at(int minor_version, std::string_view table, int first_line,
                           std::int64_t offset);

}  // namespace funnel::sampling
