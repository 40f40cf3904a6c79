// A vector holds one coefficient of 16 blocks. Two waves lie side by side, so that one instruction
// weighs and adds them.
#include "image/reduced_jpeg/idct_passes.hpp"

#ifdef __x86_64__
#include <immintrin.h>

namespace funnel::image {
namespace {

struct Vector {
  __m256i bits;
};
template <std::size_t N>
using Vectors = std::array<Vector, N>;

template <bool High>
[[gnu::target("avx2"), gnu::always_inline]] inline __m256i weigh_two(const Vector& one,
                                                                     const Vector& other, int first,
                                                                     int second) {
  const __m256i both = High ? _mm256_unpackhi_epi16(one.bits, other.bits)
                            : _mm256_unpacklo_epi16(one.bits, other.bits);
  return _mm256_madd_epi16(both, _mm256_set1_epi32(second * 65536 + (first & 0xFFFF)));
}

// As sum_waves, for half of the blocks. Every Step-th vector is an amplitude.
template <std::size_t N, bool High, std::size_t Step = 1>
[[gnu::target("avx2"), gnu::always_inline]] inline Vectors<N> sum_wave_vectors(const Vector* waves,
                                                                               int offset) {
  const __m256i start = _mm256_set1_epi32(offset);
  if constexpr (N == 1) {
    return {{{_mm256_add_epi32(start, weigh_two<High>(waves[0], waves[0], kFlatWave, 0))}}};
  } else if constexpr (N == 2) {
    constexpr int kOdd = kOddWaves<2>[0][0];
    return {{{_mm256_add_epi32(start, weigh_two<High>(waves[0], waves[Step], kFlatWave, kOdd))},
             {_mm256_add_epi32(start, weigh_two<High>(waves[0], waves[Step], kFlatWave, -kOdd))}}};
  } else {
    const Vectors<N / 2> even = sum_wave_vectors<N / 2, High, 2 * Step>(waves, offset);
    Vectors<N> sums;
#pragma GCC unroll 4
    for (std::size_t point = 0; point < N / 2; ++point) {
      const auto& factors = kOddWaves<N>[point];
      __m256i odd = weigh_two<High>(waves[Step], waves[3 * Step], factors[0], factors[1]);
      if constexpr (N == 8) {
        odd = _mm256_add_epi32(odd, weigh_two<High>(waves[5], waves[7], factors[2], factors[3]));
      }
      sums[point].bits = _mm256_add_epi32(even[point].bits, odd);
      sums[N - 1 - point].bits = _mm256_sub_epi32(even[point].bits, odd);
    }
    return sums;
  }
}

template <std::size_t N>
[[gnu::target("avx2"), gnu::always_inline]] inline Vectors<N> idct_pass(const Vector* waves,
                                                                        int offset, int shift) {
  Vectors<N> low = sum_wave_vectors<N, false>(waves, offset);
  const Vectors<N> high = sum_wave_vectors<N, true>(waves, offset);
#pragma GCC unroll 8
  for (std::size_t point = 0; point < N; ++point) {
    low[point].bits = _mm256_packs_epi32(_mm256_srai_epi32(low[point].bits, shift),
                                         _mm256_srai_epi32(high[point].bits, shift));
  }
  return low;
}

using HalfDoneVectors = std::array<Vectors<8>, 8>;  // by row of pixels, then by frequency

template <std::size_t Height>
[[gnu::target("avx2")]] bool transform_columns(const IdctJob& job, HalfDoneVectors& half_done) {
  auto* const stored = reinterpret_cast<__m256i*>(job.group.coefficients.data());
  const std::int16_t* const steps = job.steps.data();
  __m256i magnitudes = _mm256_setzero_si256();
  for (std::size_t column = 0, width = job.width; column < width; ++column) {
    Vectors<Height> values;
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      const std::size_t place = kZigzagPlace[row][column];
      values[row].bits = _mm256_mullo_epi16(stored[place], _mm256_set1_epi16(steps[place]));
    }
    values = idct_pass<Height>(values.data(), kColumnOffset, kColumnShift);
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Height; ++row) {
      half_done[row][column].bits = values[row].bits;
      magnitudes |= _mm256_abs_epi16(values[row].bits);
    }
  }
#pragma GCC unroll 64
  for (std::size_t place = 0; place < 64; ++place) {
    stored[place] = _mm256_setzero_si256();
  }
  return _mm256_testz_si256(magnitudes, _mm256_set1_epi16(-kTooLargeHalfDone)) != 0;
}

// Each half of a vector has eight blocks, which take `half` bytes in all.
[[gnu::target("avx2")]] inline void store_halves(std::uint8_t* pixels, std::size_t half,
                                                 __m256i bytes) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(pixels + half),
                       reinterpret_cast<__m128i*>(pixels), bytes);
}

// Four pixels of each block, as bytes: those of blocks 0 to 3 of each half, and those of 4 to 7.
[[gnu::target("avx2"), gnu::always_inline]] inline Vectors<2> four_pixels(const Vector* levels) {
  const __m256i even = _mm256_packus_epi16(levels[0].bits, levels[2].bits);
  const __m256i odd = _mm256_packus_epi16(levels[1].bits, levels[3].bits);
  const __m256i left = _mm256_unpacklo_epi8(even, odd);
  const __m256i right = _mm256_unpackhi_epi8(even, odd);
  return {{{_mm256_unpacklo_epi16(left, right)}, {_mm256_unpackhi_epi16(left, right)}}};
}

template <std::size_t Width>
[[gnu::target("avx2")]] void transform_rows(const IdctJob& job, const HalfDoneVectors& half_done) {
  std::uint8_t* pixels = job.pixels;
  const std::size_t stride = job.stride;
  for (std::size_t row = 0, height = job.height; row < height; ++row, pixels += stride) {
    const Vectors<Width> levels = idct_pass<Width>(half_done[row].data(), kRowOffset, kRowShift);
    if constexpr (Width == 1) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(pixels),
                       _mm_packus_epi16(_mm256_castsi256_si128(levels[0].bits),
                                        _mm256_extracti128_si256(levels[0].bits, 1)));
    } else if constexpr (Width == 2) {
      store_halves(pixels, 16,
                   _mm256_packus_epi16(_mm256_unpacklo_epi16(levels[0].bits, levels[1].bits),
                                       _mm256_unpackhi_epi16(levels[0].bits, levels[1].bits)));
    } else if constexpr (Width == 4) {
      const Vectors<2> blocks = four_pixels(levels.data());
      store_halves(pixels, 32, blocks[0].bits);
      store_halves(pixels + 16, 32, blocks[1].bits);
    } else {
      const Vectors<2> left = four_pixels(levels.data());
      const Vectors<2> right = four_pixels(levels.data() + 4);
      store_halves(pixels, 64, _mm256_unpacklo_epi32(left[0].bits, right[0].bits));
      store_halves(pixels + 16, 64, _mm256_unpackhi_epi32(left[0].bits, right[0].bits));
      store_halves(pixels + 32, 64, _mm256_unpacklo_epi32(left[1].bits, right[1].bits));
      store_halves(pixels + 48, 64, _mm256_unpackhi_epi32(left[1].bits, right[1].bits));
    }
  }
}

}  // namespace

bool transform_avx2(const IdctJob& job) {
  HalfDoneVectors half_done;
  const bool sound = with_side(
      job.height, [&](auto height) { return transform_columns<height()>(job, half_done); });
  with_side(job.width, [&](auto width) { transform_rows<width()>(job, half_done); });
  return sound;
}

}  // namespace funnel::image
#endif
