#include "image/resize/resize_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace funnel::image {
namespace {

inline std::uint8_t level_of_sum(int sum) {
  return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255));
}

constexpr float kPerWeight = 1.0F / (1 << kWeightBits);

inline void blend_to_floats(const WeightedRows rows, std::size_t count, float* __restrict sums) {
  std::fill_n(sums, count, 0.0F);
  for (int tap = 0; tap < rows.count; tap += 2) {
    const std::uint8_t* upper = rows.first + tap * rows.stride;
    const std::uint8_t* lower = tap + 1 < rows.count ? upper + rows.stride : upper;
    const std::int16_t upper_weight = rows.weights[tap];
    const std::int16_t lower_weight = rows.weights[tap + 1];
    for (std::size_t i = 0; i < count; ++i) {
      sums[i] += static_cast<float>(upper[i] * upper_weight + lower[i] * lower_weight);
    }
  }
}

inline void resize_floats(const float* sums, const FilterWeights& across, bool ties_to_even,
                          std::uint8_t* __restrict rgb) {
  using Pixel = float __attribute__((vector_size(16)));  // the fourth is of no use
  using Levels = int __attribute__((vector_size(16)));
  constexpr float kLeavesNoFraction = 0x1.8p23F;
  const float nudge = ties_to_even ? 0 : 0x1p-10F;
  const int width = across.target();
  for (int x = 0; x < width; ++x) {
    const float* source = sums + std::ptrdiff_t{3} * across.first(x);
    Pixel sum{};
    for (const std::int16_t weight : std::span(across.weights(x), across.taps(x))) {
      Pixel pixel;
      std::memcpy(&pixel, source, sizeof pixel);
      sum += pixel * static_cast<float>(weight);
      source += 3;
    }
    sum = sum * (kPerWeight * kPerWeight) + nudge + kLeavesNoFraction - kLeavesNoFraction;
    Levels levels = __builtin_convertvector(sum, Levels);
    levels = levels < 0 ? 0 : levels;
    levels = levels > 255 ? 255 : levels;
    for (int channel = 0; channel < 3; ++channel) {
      *rgb++ = static_cast<std::uint8_t>(levels[channel]);
    }
  }
}

}  // namespace

void blend_rows(const WeightedRows& rows, std::span<std::uint8_t> blended,
                [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2 && blended.size() >= kBlendedAtOnce) {
    blend_rows_avx2(rows, blended);
    return;
  }
#endif
  // A piece at a time, so that the inner loops are simple enough for the compiler to vectorise.
  std::array<int, 256> sums{};
  for (std::size_t start = 0; start < blended.size(); start += sums.size()) {
    const std::size_t count = std::min(sums.size(), blended.size() - start);
    sums.fill(kHalfWeight);
    for (int tap = 0; tap < rows.count; ++tap) {
      const std::uint8_t* row = rows.first + tap * rows.stride + start;
      const std::int16_t weight = rows.weights[tap];
      for (std::size_t i = 0; i < count; ++i) {
        sums[i] += row[i] * weight;
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      blended[start + i] = level_of_sum(sums[i]);
    }
  }
}

void resize_rows(const FilterWeights& filter, const RowBand& rows,
                 [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2) {
    resize_rows_avx2(filter, rows);
    return;
  }
#endif
  for (std::size_t row = 0; row < kRowsAtOnce; ++row) {
    std::uint8_t* target = rows.target + row * rows.target_stride;
    for (int x = 0; x < filter.target(); ++x) {
      const std::uint8_t* source =
          rows.source + row * rows.source_stride + std::ptrdiff_t{3} * filter.first(x);
      std::array sums{kHalfWeight, kHalfWeight, kHalfWeight};
      for (const std::int16_t weight : std::span(filter.weights(x), filter.taps(x))) {
        for (int& sum : sums) {
          sum += *source++ * weight;
        }
      }
      for (const int sum : sums) {
        *target++ = level_of_sum(sum);
      }
    }
  }
}

void blend_and_resize(const WeightedRows& rows, const FilterWeights& across, bool ties_to_even,
                      std::span<float> sums, std::span<std::uint8_t> resized,
                      Instructions instructions) {
  run_with(instructions, [&] {
    blend_to_floats(rows, sums.size() - 1, sums.data());
    resize_floats(sums.data(), across, ties_to_even, resized.data());
  });
}

}  // namespace funnel::image
