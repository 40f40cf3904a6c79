// What the portable inverse DCT and that for AVX2 share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "image/reduced_jpeg/block_group.hpp"

namespace funnel::image {

// The odd waves of 2, 4 and 8 points, at the first half of those points, in 8192ths of the flat
// wave. Their last digits are what libjpeg's rounded factors multiply out to.
template <std::size_t N>
inline constexpr std::array<std::array<std::int16_t, N / 2>, N / 2> kOddWaves{};
template <>
inline constexpr std::array<std::array<std::int16_t, 1>, 1> kOddWaves<2>{{{8192}}};
template <>
inline constexpr std::array<std::array<std::int16_t, 2>, 2> kOddWaves<4>{
    {{10703, 4433}, {4433, -10704}}};
template <>
inline constexpr std::array<std::array<std::int16_t, 4>, 4> kOddWaves<8>{
    {{11363, 9633, 6437, 2260},
     {9633, -2259, -11362, -6436},
     {6437, -11362, 2261, 9633},
     {2260, -6436, 9633, -11363}}};
inline constexpr std::int16_t kFlatWave = 8192;

// The pass down the columns keeps two bits of fraction. Samples are stored less 128.
inline constexpr int kColumnShift = 11;
inline constexpr int kColumnOffset = 1 << (kColumnShift - 1);
inline constexpr int kRowShift = 18;
inline constexpr int kRowOffset = (128 << kRowShift) + (1 << (kRowShift - 1));
// Between the passes. Below it, nothing overflows in any version of libjpeg.
inline constexpr int kTooLargeHalfDone = 1 << 14;

struct IdctJob {
  BlockGroup& group;
  const std::array<std::int16_t, 64>& steps;
  std::size_t width;
  std::size_t height;
  std::uint8_t* pixels;
  std::size_t stride;
};

// Calls body with the side as a constant.
template <typename Body>
inline auto with_side(std::size_t side, const Body& body) {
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

#ifdef __x86_64__
bool transform_avx2(const IdctJob& job);
#endif

}  // namespace funnel::image
