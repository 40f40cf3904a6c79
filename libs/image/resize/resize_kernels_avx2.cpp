// Both passes put two taps of one channel side by side, so that one instruction weighs and adds
// them.
#include "image/resize/resize_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <cstring>

namespace funnel::image {
namespace {

[[gnu::target("avx2")]] inline __m256i two_weights(const std::int16_t* weights) {
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof both);
  return _mm256_set1_epi32(both);
}

[[gnu::target("avx2")]] inline __m256i add_weighted(__m256i sums, __m256i pairs, __m256i weights) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, weights));
}

[[gnu::target("avx2")]] inline __m256i sums_to_bytes(__m256i a, __m256i b, __m256i c, __m256i d) {
  return _mm256_packus_epi16(
      _mm256_packs_epi32(_mm256_srai_epi32(a, kWeightBits), _mm256_srai_epi32(b, kWeightBits)),
      _mm256_packs_epi32(_mm256_srai_epi32(c, kWeightBits), _mm256_srai_epi32(d, kWeightBits)));
}

[[gnu::target("avx2")]] inline __m256i blend_32_bytes(const WeightedRows& rows, std::size_t start) {
  const __m256i zero = _mm256_setzero_si256();
  __m256i a = _mm256_set1_epi32(kHalfWeight);
  __m256i b = a;
  __m256i c = a;
  __m256i d = a;
  for (int tap = 0; tap < rows.count; tap += 2) {
    const std::uint8_t* row = rows.first + tap * rows.stride + start;
    const std::uint8_t* next = tap + 1 < rows.count ? row + rows.stride : row;
    const __m256i upper = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row));
    const __m256i lower = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(next));
    const __m256i left = _mm256_unpacklo_epi8(upper, lower);
    const __m256i right = _mm256_unpackhi_epi8(upper, lower);
    const __m256i weights = two_weights(rows.weights + tap);
    a = add_weighted(a, _mm256_unpacklo_epi8(left, zero), weights);
    b = add_weighted(b, _mm256_unpackhi_epi8(left, zero), weights);
    c = add_weighted(c, _mm256_unpacklo_epi8(right, zero), weights);
    d = add_weighted(d, _mm256_unpackhi_epi8(right, zero), weights);
  }
  return sums_to_bytes(a, b, c, d);
}

// The sums for red, green, blue and nothing. Each half of the vector is for one row.
[[gnu::target("avx2")]] inline __m256i pixel_sums(const RowPair& rows, std::ptrdiff_t first,
                                                  const std::int16_t* weights, int taps) {
  const __m256i first_two = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1));
  const __m256i next_two = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1));
  __m256i sums = _mm256_set1_epi32(kHalfWeight);
  for (int tap = 0; tap < taps; tap += TriangleFilter::kGroup) {
    const std::ptrdiff_t start = 3 * (first + tap);
    const __m256i pixels =
        _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(rows.sources[1] + start),
                            reinterpret_cast<const __m128i*>(rows.sources[0] + start));
    sums = add_weighted(sums, _mm256_shuffle_epi8(pixels, first_two), two_weights(weights + tap));
    sums =
        add_weighted(sums, _mm256_shuffle_epi8(pixels, next_two), two_weights(weights + tap + 2));
  }
  return sums;
}

[[gnu::target("avx2")]] inline void store_pixels(__m128i pixels, std::uint8_t* target,
                                                 std::size_t capacity) {
  if (capacity >= sizeof pixels) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), pixels);
  } else {
    const __m128i last = pixels;
    std::memcpy(target, &last, capacity);
  }
}

// The rows come by value, or else each store might change them for all that the compiler knows.
[[gnu::target("avx2"), gnu::always_inline]] inline void resize_with_taps(
    const TriangleFilter& filter, const RowPair rows, int taps) {
  const __m256i close_gaps = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
  const int width = filter.target();
  const std::int16_t* weights = filter.weights(0);
  const std::ptrdiff_t step = taps;
  for (int x = 0; x < width; x += TriangleFilter::kGroup, weights += 4 * step) {
    const __m256i pixels = _mm256_shuffle_epi8(
        sums_to_bytes(pixel_sums(rows, filter.first(x), weights, taps),
                      pixel_sums(rows, filter.first(x + 1), weights + step, taps),
                      pixel_sums(rows, filter.first(x + 2), weights + 2 * step, taps),
                      pixel_sums(rows, filter.first(x + 3), weights + 3 * step, taps)),
        close_gaps);
    const std::size_t start = std::size_t{3} * x;
    const std::size_t capacity = std::size_t{3} * (width - x);
    store_pixels(_mm256_castsi256_si128(pixels), rows.targets[0] + start, capacity);
    store_pixels(_mm256_extracti128_si256(pixels, 1), rows.targets[1] + start, capacity);
  }
}

}  // namespace

[[gnu::target("avx2")]] void blend_rows_avx2(const WeightedRows& rows,
                                             std::span<std::uint8_t> blended) {
  constexpr std::size_t kStep = sizeof(__m256i);
  if (blended.size() < kStep) {
    blend_rows(rows, blended);
    return;
  }
  const WeightedRows unchanging = rows;
  for (std::size_t done = 0; done < blended.size(); done += kStep) {
    // The last step overlaps the one before, so as not to read past the source.
    const std::size_t start = std::min(done, blended.size() - kStep);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&blended[start]),
                        blend_32_bytes(unchanging, start));
  }
}

[[gnu::target("avx2")]] void resize_rows_avx2(const TriangleFilter& filter, const RowPair& rows) {
  // Scaled decoding leaves at most a halving along the shorter side, which takes four taps.
  if (filter.padded_taps() == TriangleFilter::kGroup) {
    resize_with_taps(filter, rows, TriangleFilter::kGroup);
  } else {
    resize_with_taps(filter, rows, filter.padded_taps());
  }
}

}  // namespace funnel::image
#endif
