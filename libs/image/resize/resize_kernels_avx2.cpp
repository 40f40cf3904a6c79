// Both passes put two taps of one channel side by side, so that one instruction weighs and adds
// them.
#include "image/resize/resize_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <cstring>

namespace funnel::image {
namespace {

[[gnu::target("avx2")]] inline __m256i two_words(const std::int16_t* weights) {
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof both);
  return _mm256_set1_epi32(both);
}

struct TwoTaps {
  __m256i weights;
  __m256i corrections;
};

class WeightedSums {
 public:
  [[gnu::target("avx2"), gnu::always_inline]] WeightedSums()
      : rough_(_mm256_set1_epi32(kHalfWeight)), corrections_(_mm256_setzero_si256()) {}

  [[gnu::target("avx2"), gnu::always_inline]] void add(__m256i pairs, const TwoTaps& taps) {
    rough_ = _mm256_add_epi32(rough_, _mm256_madd_epi16(pairs, taps.weights));
    corrections_ = _mm256_add_epi32(corrections_, _mm256_madd_epi16(pairs, taps.corrections));
  }
  [[nodiscard, gnu::target("avx2"), gnu::always_inline]] __m256i total() const {
    return _mm256_add_epi32(rough_, _mm256_srai_epi32(corrections_, kCorrectionBits));
  }

 private:
  __m256i rough_;
  __m256i corrections_;
};

[[gnu::target("avx2")]] inline __m256i sums_to_bytes(__m256i a, __m256i b, __m256i c, __m256i d) {
  return _mm256_packus_epi16(
      _mm256_packs_epi32(_mm256_srai_epi32(a, kWeightBits), _mm256_srai_epi32(b, kWeightBits)),
      _mm256_packs_epi32(_mm256_srai_epi32(c, kWeightBits), _mm256_srai_epi32(d, kWeightBits)));
}

[[gnu::target("avx2")]] inline __m256i blend_32_bytes(const WeightedRows& rows, std::size_t start) {
  const __m256i zero = _mm256_setzero_si256();
  WeightedSums sums[4];
  for (int tap = 0; tap < rows.count; tap += 2) {
    const std::uint8_t* row = rows.first + tap * rows.stride + start;
    const std::uint8_t* next = tap + 1 < rows.count ? row + rows.stride : row;
    const __m256i upper = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row));
    const __m256i lower = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(next));
    const __m256i left = _mm256_unpacklo_epi8(upper, lower);
    const __m256i right = _mm256_unpackhi_epi8(upper, lower);
    const TwoTaps taps{two_words(rows.weights + tap), two_words(rows.corrections + tap)};
    sums[0].add(_mm256_unpacklo_epi8(left, zero), taps);
    sums[1].add(_mm256_unpackhi_epi8(left, zero), taps);
    sums[2].add(_mm256_unpacklo_epi8(right, zero), taps);
    sums[3].add(_mm256_unpackhi_epi8(right, zero), taps);
  }
  return sums_to_bytes(sums[0].total(), sums[1].total(), sums[2].total(), sums[3].total());
}

// Sums for red, green, blue and nothing, in each of four rows.
struct BandSums {
  __m256i upper;
  __m256i lower;
};

[[gnu::target("avx2")]] inline __m256i load_two_rows(const std::uint8_t* row, std::size_t stride) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(row + stride),
                             reinterpret_cast<const __m128i*>(row));
}

[[gnu::target("avx2"), gnu::always_inline]] inline BandSums pixel_sums(const std::uint8_t* source,
                                                                       std::size_t stride,
                                                                       const std::int16_t* weights,
                                                                       int taps) {
  const __m256i first_two = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1));
  const __m256i next_two = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1));
  const std::int16_t* const corrections = weights + FilterWeights::whole_groups(taps);
  WeightedSums upper_sums;
  WeightedSums lower_sums;
  for (int tap = 0; tap < taps; tap += FilterWeights::kGroup, source += 12) {
    const __m256i upper = load_two_rows(source, stride);
    const __m256i lower = load_two_rows(source + 2 * stride, stride);
    const TwoTaps first{two_words(weights + tap), two_words(corrections + tap)};
    upper_sums.add(_mm256_shuffle_epi8(upper, first_two), first);
    lower_sums.add(_mm256_shuffle_epi8(lower, first_two), first);
    if (tap + 2 < taps) {
      const TwoTaps next{two_words(weights + tap + 2), two_words(corrections + tap + 2)};
      upper_sums.add(_mm256_shuffle_epi8(upper, next_two), next);
      lower_sums.add(_mm256_shuffle_epi8(lower, next_two), next);
    }
  }
  return {upper_sums.total(), lower_sums.total()};
}

[[gnu::target("avx2")]] inline void store_two_rows(__m256i pixels, std::uint8_t* row,
                                                   std::size_t stride) {
  const __m256i close_gaps = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(row + stride), reinterpret_cast<__m128i*>(row),
                       _mm256_shuffle_epi8(pixels, close_gaps));
}

// The rows come by value, or else each store might change them for all that the compiler knows.
[[gnu::target("avx2"), gnu::always_inline]] inline void resize_with_taps(
    const FilterWeights& filter, const RowBand rows, int taps) {
  const int width = filter.target();
  const std::int16_t* weights = filter.weights(0);
  const std::ptrdiff_t step = std::ptrdiff_t{2} * FilterWeights::whole_groups(taps);
  const std::size_t stride = rows.source_stride;
  std::uint8_t* target = rows.target;
  for (int x = 0; x < width; x += FilterWeights::kGroup, weights += 4 * step, target += 12) {
    const auto start = [&](int pixel) {
      return rows.source + std::ptrdiff_t{3} * filter.first(x + pixel);
    };
    const BandSums a = pixel_sums(start(0), stride, weights, taps);
    const BandSums b = pixel_sums(start(1), stride, weights + step, taps);
    const BandSums c = pixel_sums(start(2), stride, weights + 2 * step, taps);
    const BandSums d = pixel_sums(start(3), stride, weights + 3 * step, taps);
    store_two_rows(sums_to_bytes(a.upper, b.upper, c.upper, d.upper), target, rows.target_stride);
    store_two_rows(sums_to_bytes(a.lower, b.lower, c.lower, d.lower),
                   target + 2 * rows.target_stride, rows.target_stride);
  }
}

[[gnu::target("avx2"), gnu::always_inline]] inline void blend_with_count(
    WeightedRows rows, int count, std::span<std::uint8_t> blended) {
  rows.count = count;
  for (std::size_t done = 0; done < blended.size(); done += kBlendedAtOnce) {
    // The last step overlaps the one before, so as not to read past the source.
    const std::size_t start = std::min(done, blended.size() - kBlendedAtOnce);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&blended[start]), blend_32_bytes(rows, start));
  }
}

}  // namespace

// Both passes are quicker with a constant number of taps, and most resizes have few.
[[gnu::target("avx2")]] void blend_rows_avx2(const WeightedRows& rows,
                                             std::span<std::uint8_t> blended) {
  switch (rows.count) {
    case 2:
      return blend_with_count(rows, 2, blended);
    case 3:
      return blend_with_count(rows, 3, blended);
    default:
      return blend_with_count(rows, rows.count, blended);
  }
}

[[gnu::target("avx2")]] void resize_rows_avx2(const FilterWeights& filter, const RowBand& rows) {
  switch ((filter.most_taps() + 1) / 2) {
    case 1:
      return resize_with_taps(filter, rows, 2);
    case 2:
      return resize_with_taps(filter, rows, 4);
    case 3:
      return resize_with_taps(filter, rows, 6);
    case 4:
      return resize_with_taps(filter, rows, 8);
    default:
      return resize_with_taps(filter, rows, filter.padded_taps());
  }
}

}  // namespace funnel::image
#endif
