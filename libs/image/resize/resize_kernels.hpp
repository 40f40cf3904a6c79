// The two passes of BilinearResizer. They use whole numbers, so every version gives the same bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "image/resize/triangle_filter.hpp"

namespace funnel::image {

// Consecutive rows of a source, and the weight of each. A zero follows an odd number of weights.
struct WeightedRows {
  const std::uint8_t* first;
  std::size_t stride;
  const std::int16_t* weights;
  int count;
};

// Two rows of packed RGB. Each source has readable_past_row(filter) bytes after its end.
struct RowPair {
  std::array<const std::uint8_t*, 2> sources;
  std::array<std::uint8_t*, 2> targets;
};

inline std::size_t readable_past_row(const TriangleFilter& filter) {
  return std::size_t{3} * filter.padded_taps() + 16;
}

void blend_rows(const WeightedRows& rows, std::span<std::uint8_t> blended);
void resize_rows(const TriangleFilter& filter, const RowPair& rows);

#ifdef __x86_64__
void blend_rows_avx2(const WeightedRows& rows, std::span<std::uint8_t> blended);
void resize_rows_avx2(const TriangleFilter& filter, const RowPair& rows);
#endif

}  // namespace funnel::image
