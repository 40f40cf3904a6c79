// Each loop over the lanes is plain code for one block, which the compiler vectorises.
#include "image/reduced_jpeg/reduced_idct.hpp"

#include <algorithm>
#include <cstring>
#include <numbers>
#include <type_traits>

namespace funnel::image {
namespace {

constexpr std::size_t kLanes = BlockGroup::kLanes;
using Lanes = std::array<float, kLanes>;
using HalfDone = std::array<std::array<Lanes, 8>, 8>;  // by row of pixels, then by frequency

// By vertical frequency, then by horizontal.
constexpr auto kZigzagPlace = [] {
  std::array<std::array<std::size_t, 8>, 8> places{};
  std::size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int down = diagonal % 2 == 1 ? step : diagonal - step;
      if (down < 8 && diagonal - down < 8) {
        places[down][diagonal - down] = next++;
      }
    }
  }
  return places;
}();

// cos(sixteenths * pi / 16)
constexpr float cosine(std::size_t sixteenths) {
  constexpr std::array kQuadrant{1.0F,         0.980785280F, 0.923879533F,
                                 0.831469612F, 0.707106781F, 0.555570233F,
                                 0.382683432F, 0.195090322F, 0.0F};
  const std::size_t angle = std::min(sixteenths % 32, 32 - sixteenths % 32);
  return angle <= 8 ? kQuadrant[angle] : -kQuadrant[16 - angle];
}

// The sum of N cosine waves at N points. The even waves are symmetric about the middle, and are the
// same sum at half the size. The odd ones change sign.
template <std::size_t N>
inline std::array<float, N> sum_waves(const std::array<float, N>& amplitudes) {
  if constexpr (N == 1) {
    return amplitudes;
  } else {
    std::array<float, N / 2> even{};
#pragma GCC unroll 4
    for (std::size_t wave = 0; wave < N / 2; ++wave) {
      even[wave] = amplitudes[2 * wave];
    }
    even = sum_waves(even);
    std::array<float, N> sums{};
#pragma GCC unroll 4
    for (std::size_t point = 0; point < N / 2; ++point) {
      const std::size_t angle = (2 * point + 1) * 8 / N;
      float odd = amplitudes[1] * cosine(angle);
#pragma GCC unroll 4
      for (std::size_t wave = 3; wave < N; wave += 2) {
        odd += amplitudes[wave] * cosine(angle * wave);
      }
      sums[point] = even[point] + odd;
      sums[N - 1 - point] = even[point] - odd;
    }
    return sums;
  }
}

template <std::size_t Height>
inline void transform_column(const BlockGroup& group, const std::array<float, 64>& scales,
                             std::size_t column, HalfDone& half_done) {
  // Samples are stored less 128, and the half makes truncation round.
  const float offset = column == 0 ? 128.5F : 0.0F;
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    std::array<float, Height> values{};
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      const std::size_t place = kZigzagPlace[row][column];
      values[row] = static_cast<float>(group.coefficients[place * kLanes + lane]) * scales[place];
    }
    values[0] += offset;
    values = sum_waves(values);
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      half_done[row][column][lane] = values[row];
    }
  }
}

template <std::size_t Width>
inline void transform_row(const std::array<Lanes, 8>& row, std::uint8_t* pixels) {
  // Shifting a block's pixels into words is cheaper than interleaving bytes.
  using Word = std::conditional_t<Width == 1, std::uint8_t,
                                  std::conditional_t<Width == 2, std::uint16_t, std::uint32_t>>;
  constexpr std::size_t kWords = Width / sizeof(Word);
  std::array<Word, kLanes * kWords> words;
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    std::array<float, Width> values{};
#pragma GCC unroll 8
    for (std::size_t column = 0; column < Width; ++column) {
      values[column] = row[column][lane];
    }
    values = sum_waves(values);
    std::array<std::uint32_t, kWords> packed{};
#pragma GCC unroll 8
    for (std::size_t x = 0; x < Width; ++x) {
      const std::uint32_t level = std::min(std::max(static_cast<int>(values[x]), 0), 255);
      packed[x / 4] |= level << (x % 4 * 8);
    }
#pragma GCC unroll 2
    for (std::size_t word = 0; word < kWords; ++word) {
      words[lane * kWords + word] = static_cast<Word>(packed[word]);
    }
  }
  std::memcpy(pixels, words.data(), sizeof words);
}

// Calls body with the side as a constant.
template <typename Body>
inline void with_side(std::size_t side, const Body& body) {
  switch (side) {
    case 1:
      return body(std::integral_constant<std::size_t, 1>());
    case 2:
      return body(std::integral_constant<std::size_t, 2>());
    case 4:
      return body(std::integral_constant<std::size_t, 4>());
    default:
      return body(std::integral_constant<std::size_t, 8>());
  }
}

}  // namespace

ReducedIdct::ReducedIdct(int width, int height, Bytes quantisation)
    : width_(width), height_(height), last_place_(kZigzagPlace[height - 1][width - 1]) {
  const auto norm = [](std::size_t wave) {
    return wave == 0 ? std::numbers::sqrt2_v<float> / 4 : 0.5F;
  };
  for (std::size_t row = 0; row < height_; ++row) {
    for (std::size_t column = 0; column < width_; ++column) {
      const std::size_t place = kZigzagPlace[row][column];
      scales_[place] = static_cast<float>(quantisation[place]) * norm(row) * norm(column);
    }
  }
}

void ReducedIdct::transform(BlockGroup& group, std::uint8_t* pixels, std::size_t stride,
                            Instructions instructions) const {
  run_with(instructions, [&] {
    alignas(32) HalfDone half_done;
    with_side(height_, [&](auto height) {
      for (std::size_t column = 0; column < width_; ++column) {
        transform_column<height()>(group, scales_, column, half_done);
      }
    });
    with_side(width_, [&](auto width) {
      for (std::size_t row = 0; row < height_; ++row) {
        transform_row<width()>(half_done[row], pixels + row * stride);
      }
    });
  });
  std::fill_n(group.coefficients.begin(), (last_place_ + 1) * kLanes, 0);
}

}  // namespace funnel::image
