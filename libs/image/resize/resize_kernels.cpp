#include "image/resize/resize_kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace funnel::image {
namespace {

constexpr int kHalfLevel = kHalfWeight << kCorrectionBits;

inline int corrected(int weight, int correction) {
  return weight * (1 << kCorrectionBits) + correction;
}

inline std::uint8_t level_of_sum(int sum) {
  return static_cast<std::uint8_t>(std::clamp(sum >> (kWeightBits + kCorrectionBits), 0, 255));
}

constexpr float kPerWeight = 1.0F / (1 << kWeightBits);

inline void blend_to_floats(const WeightedRows rows, std::size_t count, float* __restrict sums) {
  for (int tap = 0; tap < rows.count; tap += 2) {
    const std::uint8_t* upper = rows.first + tap * rows.stride;
    const std::uint8_t* lower = tap + 1 < rows.count ? upper + rows.stride : upper;
    const float upper_weight = kPerWeight * kPerWeight * static_cast<float>(rows.weights[tap]);
    const float lower_weight = kPerWeight * kPerWeight * static_cast<float>(rows.weights[tap + 1]);
    for (std::size_t i = 0; i < count; ++i) {
      const float both =
          static_cast<float>(upper[i]) * upper_weight + static_cast<float>(lower[i]) * lower_weight;
      sums[i] = tap == 0 ? both : sums[i] + both;
    }
  }
}

inline void resize_floats(const float* sums, const FilterWeights& across, int taps, float nudge,
                          std::uint8_t* __restrict rgb) {
  using Pixel = float __attribute__((vector_size(16)));  // the fourth is of no use
  using PixelBytes = std::uint8_t __attribute__((vector_size(16)));
  constexpr float kLeavesLevelInLowByte = 0x1.8p23F;
  for (int x = 0, width = across.target(); x < width; ++x, rgb += 3) {
    const float* source = sums + std::ptrdiff_t{3} * across.first(x);
    Pixel sum = Pixel{} + nudge;
    for (const std::int16_t weight : std::span(across.weights(x), taps)) {
      Pixel pixel;
      std::memcpy(&pixel, source, sizeof pixel);
      sum += pixel * static_cast<float>(weight);
      source += 3;
    }
    sum = sum > 0 ? sum : 0;
    sum = sum < 255 ? sum : 255;
    const auto bytes = std::bit_cast<PixelBytes>(sum + kLeavesLevelInLowByte);
    const auto levels = __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12);
    std::memcpy(rgb, &levels, 3);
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
    sums.fill(kHalfLevel);
    for (int tap = 0; tap < rows.count; ++tap) {
      const std::uint8_t* row = rows.first + tap * rows.stride + start;
      const int weight = corrected(rows.weights[tap], rows.corrections[tap]);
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
      std::array sums{kHalfLevel, kHalfLevel, kHalfLevel};
      for (int tap = 0; tap < filter.taps(x); ++tap) {
        const int weight = corrected(filter.weights(x)[tap], filter.corrections(x)[tap]);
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
    const std::size_t row_bytes = std::size_t{3} * (across.end() - across.begin());
    blend_to_floats(rows, row_bytes, sums.data());
    const float nudge = ties_to_even ? 0 : 0x1p-10F;
    if (across.most_taps() == 2) {
      resize_floats(sums.data(), across, 2, nudge, resized.data());
    } else {
      resize_floats(sums.data(), across, across.most_taps(), nudge, resized.data());
    }
  });
}

}  // namespace funnel::image
