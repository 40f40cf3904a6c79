// Each loop over the lanes is plain code for one block, which the compiler vectorises.
#include "image/reduced_jpeg/reduced_idct.hpp"

#include <algorithm>
#include <cstdlib>

#include "image/reduced_jpeg/idct_passes.hpp"

namespace funnel::image {
namespace {

constexpr std::size_t kLanes = BlockGroup::kLanes;
using Lanes = std::array<std::int16_t, kLanes>;
using HalfDone = std::array<std::array<Lanes, 8>, 8>;  // by row of pixels, then by frequency

// The sum of N cosine waves at N points. The even waves are symmetric about the middle, and are the
// same sum at half the size. The odd ones change sign.
template <std::size_t N>
inline std::array<int, N> sum_waves(const std::array<std::int16_t, N>& amplitudes) {
  if constexpr (N == 1) {
    return {amplitudes[0] * kFlatWave};
  } else {
    std::array<std::int16_t, N / 2> even_waves{};
#pragma GCC unroll 4
    for (std::size_t wave = 0; wave < N / 2; ++wave) {
      even_waves[wave] = amplitudes[2 * wave];
    }
    const std::array<int, N / 2> even = sum_waves(even_waves);
    std::array<int, N> sums{};
#pragma GCC unroll 4
    for (std::size_t point = 0; point < N / 2; ++point) {
      int odd = 0;
#pragma GCC unroll 4
      for (std::size_t wave = 0; wave < N / 2; ++wave) {
        odd += amplitudes[2 * wave + 1] * kOddWaves<N>[point][wave];
      }
      sums[point] = even[point] + odd;
      sums[N - 1 - point] = even[point] - odd;
    }
    return sums;
  }
}

// Gives the bits that are set in any result's magnitude.
template <std::size_t Height>
inline int transform_column(const IdctJob& job, std::size_t column, HalfDone& half_done) {
  int magnitudes = 0;
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    std::array<std::int16_t, Height> values{};
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      const std::size_t place = kZigzagPlace[row][column];
      values[row] = static_cast<std::int16_t>(job.group.coefficients[place * kLanes + lane] *
                                              job.steps[place]);
    }
    const std::array<int, Height> sums = sum_waves(values);
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      const int value = (sums[row] + kColumnOffset) >> kColumnShift;
      magnitudes |= std::abs(value);
      half_done[row][column][lane] = static_cast<std::int16_t>(value);
    }
  }
  return magnitudes;
}

template <std::size_t Width>
inline void transform_row(const std::array<Lanes, 8>& row, std::uint8_t* __restrict pixels) {
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    std::array<std::int16_t, Width> values{};
#pragma GCC unroll 8
    for (std::size_t column = 0; column < Width; ++column) {
      values[column] = row[column][lane];
    }
    const std::array<int, Width> sums = sum_waves(values);
#pragma GCC unroll 8
    for (std::size_t x = 0; x < Width; ++x) {
      pixels[lane * Width + x] = static_cast<std::uint8_t>(
          std::min(std::max((sums[x] + kRowOffset) >> kRowShift, 0), 255));
    }
  }
}

bool transform_with(const IdctJob& job, [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2) {
    return transform_avx2(job);
  }
#endif
  HalfDone half_done;
  int magnitudes = 0;
  with_side(job.height, [&](auto height) {
    for (std::size_t column = 0; column < job.width; ++column) {
      magnitudes |= transform_column<height()>(job, column, half_done);
    }
  });
  with_side(job.width, [&](auto width) {
    for (std::size_t row = 0; row < job.height; ++row) {
      transform_row<width()>(half_done[row], job.pixels + row * job.stride);
    }
  });
  job.group.coefficients.fill(0);
  return magnitudes < kTooLargeHalfDone;
}

}  // namespace

ReducedIdct::ReducedIdct(int width, int height, Bytes quantisation)
    : width_(width), height_(height) {
  std::ranges::copy(quantisation, steps_.begin());
}

bool ReducedIdct::transform(BlockGroup& group, std::uint8_t* pixels, std::size_t stride,
                            Instructions instructions) const {
  return transform_with({group, steps_, width_, height_, pixels, stride}, instructions);
}

}  // namespace funnel::image
