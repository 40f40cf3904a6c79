// The passes of Resizer. Every version of one gives the same bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/instructions.hpp"
#include "image/resize/filter_weights.hpp"

namespace funnel::image {

// Consecutive rows of a source, and the weight of each. A zero follows an odd number of weights.
struct WeightedRows {
  const std::uint8_t* first;
  std::size_t stride;
  const std::int16_t* weights;
  const std::int16_t* corrections;
  int count;
};

inline constexpr std::size_t kRowsAtOnce = 4;

// kRowsAtOnce rows of packed RGB, each with some room after its end.
struct RowBand {
  const std::uint8_t* source;
  std::size_t source_stride;
  std::uint8_t* target;
  std::size_t target_stride;
};

inline constexpr std::size_t kWritablePastRow = 16;
inline std::size_t readable_past_row(const FilterWeights& filter) {
  return std::size_t{3} * filter.padded_taps() + 16;
}

void blend_rows(const WeightedRows& rows, std::span<std::uint8_t> blended,
                Instructions instructions);
void resize_rows(const FilterWeights& filter, const RowBand& rows, Instructions instructions);
// Both passes, with no rounding between. sums has a number for each readable byte of a source row.
void blend_and_resize(const WeightedRows& rows, const FilterWeights& across, bool ties_to_even,
                      std::span<float> sums, std::span<std::uint8_t> resized,
                      Instructions instructions);

#ifdef __x86_64__
inline constexpr std::size_t kBlendedAtOnce = 32;  // and the least that it takes
void blend_rows_avx2(const WeightedRows& rows, std::span<std::uint8_t> blended);
void resize_rows_avx2(const FilterWeights& filter, const RowBand& rows);
#endif

}  // namespace funnel::image
