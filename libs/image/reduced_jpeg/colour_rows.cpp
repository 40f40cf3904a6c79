#include "image/reduced_jpeg/colour_rows.hpp"

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace funnel::image {
namespace {

// JFIF's factors, in 32768ths. Those above 1 are given less 1, to fit in 16 bits.
constexpr std::int16_t kRedFromCr = 13173;
constexpr std::int16_t kGreenFromCb = -11277;
constexpr std::int16_t kGreenFromCr = -23401;
constexpr std::int16_t kBlueFromCb = 25297;

inline int rounded_product(int value, int factor) { return (value * factor + (1 << 14)) >> 15; }

inline std::uint8_t clamped_level(int value) {
  return static_cast<std::uint8_t>(std::clamp(value, 0, 255));
}

inline void convert_colours(YCbCrRow row, std::size_t pixels, std::uint8_t* __restrict rgb) {
  for (std::size_t x = 0; x < pixels; ++x) {
    const int luma = row.luma[x];
    const int cb = row.blue[x] - 128;
    const int cr = row.red[x] - 128;
    rgb[3 * x] = clamped_level(luma + cr + rounded_product(cr, kRedFromCr));
    rgb[3 * x + 1] =
        clamped_level(luma + rounded_product(cb * kGreenFromCb + cr * kGreenFromCr, 1));
    rgb[3 * x + 2] = clamped_level(luma + cb + rounded_product(cb, kBlueFromCb));
  }
}

#ifdef __x86_64__
constexpr std::size_t kVectorPixels = 32;

// For each third of 16 pixels' bytes and each channel: the pixel that a byte comes from, or -1.
constexpr auto kInterleaving = [] {
  std::array<std::array<std::array<std::int8_t, 32>, 3>, 3> picks{};
  for (int byte = 0; byte < 48; ++byte) {
    for (int channel = 0; channel < 3; ++channel) {
      auto& pick = picks[byte / 16][channel];
      pick[byte % 16] = pick[byte % 16 + 16] =
          static_cast<std::int8_t>(byte % 3 == channel ? byte / 3 : -1);
    }
  }
  return picks;
}();

struct Channels {
  __m256i red;
  __m256i green;
  __m256i blue;
};

[[gnu::target("avx2")]] inline __m256i load_32(const void* bytes) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
}

[[gnu::target("avx2")]] inline __m256i rounded_products(__m256i values, std::int16_t factor) {
  return _mm256_mulhrs_epi16(values, _mm256_set1_epi16(factor));
}

[[gnu::target("avx2")]] inline __m256i green_change(__m256i cb_and_cr) {
  const __m256i factors =
      _mm256_unpacklo_epi16(_mm256_set1_epi16(kGreenFromCb), _mm256_set1_epi16(kGreenFromCr));
  return _mm256_srai_epi32(
      _mm256_add_epi32(_mm256_madd_epi16(cb_and_cr, factors), _mm256_set1_epi32(1 << 14)), 15);
}

// In 16-bit words, not yet clamped.
[[gnu::target("avx2")]] inline Channels convert_words(__m256i luma, __m256i blue, __m256i red) {
  const __m256i cb = _mm256_sub_epi16(blue, _mm256_set1_epi16(128));
  const __m256i cr = _mm256_sub_epi16(red, _mm256_set1_epi16(128));
  return {_mm256_add_epi16(_mm256_add_epi16(luma, cr), rounded_products(cr, kRedFromCr)),
          _mm256_add_epi16(luma, _mm256_packs_epi32(green_change(_mm256_unpacklo_epi16(cb, cr)),
                                                    green_change(_mm256_unpackhi_epi16(cb, cr)))),
          _mm256_add_epi16(_mm256_add_epi16(luma, cb), rounded_products(cb, kBlueFromCb))};
}

[[gnu::target("avx2")]] void convert_colours_avx2(YCbCrRow row, std::size_t pixels,
                                                  std::uint8_t* rgb) {
  const __m256i zero = _mm256_setzero_si256();
  for (std::size_t done = 0; done < pixels; done += kVectorPixels) {
    const std::size_t x = std::min(done, pixels - kVectorPixels);  // the last step overlaps
    const __m256i luma = load_32(row.luma + x);
    const __m256i cb = load_32(row.blue + x);
    const __m256i cr = load_32(row.red + x);
    const Channels low =
        convert_words(_mm256_unpacklo_epi8(luma, zero), _mm256_unpacklo_epi8(cb, zero),
                      _mm256_unpacklo_epi8(cr, zero));
    const Channels high =
        convert_words(_mm256_unpackhi_epi8(luma, zero), _mm256_unpackhi_epi8(cb, zero),
                      _mm256_unpackhi_epi8(cr, zero));
    const __m256i red = _mm256_packus_epi16(low.red, high.red);
    const __m256i green = _mm256_packus_epi16(low.green, high.green);
    const __m256i blue = _mm256_packus_epi16(low.blue, high.blue);
    auto* thirds = reinterpret_cast<__m128i*>(rgb + 3 * x);
    for (std::size_t third = 0; third < 3; ++third) {
      const auto& picks = kInterleaving[third];
      _mm256_storeu2_m128i(thirds + 3 + third, thirds + third,
                           _mm256_shuffle_epi8(red, load_32(picks[0].data())) |
                               _mm256_shuffle_epi8(green, load_32(picks[1].data())) |
                               _mm256_shuffle_epi8(blue, load_32(picks[2].data())));
    }
  }
}

// Each word has two neighbouring samples, and becomes the two pixels between them.
[[gnu::target("avx2")]] inline __m256i fill_16_gaps(__m256i near, __m256i far, __m256i odd_rounding,
                                                    __m256i even_rounding) {
  const __m256i odd = _mm256_add_epi16(_mm256_maddubs_epi16(near, _mm256_set1_epi16(0x0309)),
                                       _mm256_maddubs_epi16(far, _mm256_set1_epi16(0x0103)));
  const __m256i even = _mm256_add_epi16(_mm256_maddubs_epi16(near, _mm256_set1_epi16(0x0903)),
                                        _mm256_maddubs_epi16(far, _mm256_set1_epi16(0x0301)));
  return _mm256_srli_epi16(_mm256_add_epi16(odd, odd_rounding), 4) |
         _mm256_slli_epi16(_mm256_srli_epi16(_mm256_add_epi16(even, even_rounding), 4), 8);
}

[[gnu::target("avx2")]] void fill_gaps_avx2(const ChromaRows& rows, std::uint8_t* pixels) {
  const __m256i odd = _mm256_set1_epi16(static_cast<std::int16_t>(rows.odd_rounding));
  const __m256i even = _mm256_set1_epi16(static_cast<std::int16_t>(rows.even_rounding));
  const std::uint8_t* const near = rows.near;
  const std::uint8_t* const far = rows.far;
  for (std::size_t done = 0, gaps = rows.samples - 1; done < gaps; done += kVectorPixels) {
    const std::size_t x = std::min(done, gaps - kVectorPixels);  // the last step overlaps
    const __m256i first = fill_16_gaps(load_32(near + x), load_32(far + x), odd, even);
    const __m256i second = fill_16_gaps(load_32(near + x + 1), load_32(far + x + 1), odd, even);
    auto* quarters = reinterpret_cast<__m128i*>(pixels + 2 * x);
    _mm256_storeu2_m128i(quarters + 2, quarters, _mm256_unpacklo_epi16(first, second));
    _mm256_storeu2_m128i(quarters + 3, quarters + 1, _mm256_unpackhi_epi16(first, second));
  }
}
#endif

// Nearer to the one sample than to the other.
inline std::uint8_t chroma_between(const ChromaRows& rows, std::size_t one, std::size_t other,
                                   int rounding) {
  const auto four_times = [&](std::size_t x) {
    return static_cast<std::uint16_t>(3 * rows.near[x] + rows.far[x]);
  };
  return static_cast<std::uint16_t>(3 * four_times(one) + four_times(other) + rounding) >> 4U;
}

inline void blend_chroma_rows(const ChromaRows rows, std::uint8_t* __restrict full) {
  for (std::size_t x = 0; x < rows.samples; ++x) {
    full[x] = chroma_between(rows, x, x, rows.even_rounding);
  }
}

// Each gap between two samples gets two pixels.
void fill_gaps(const ChromaRows rows, std::uint8_t* __restrict pixels,
               [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2 && rows.samples > kVectorPixels) {
    fill_gaps_avx2(rows, pixels);
    return;
  }
#endif
  for (std::size_t x = 0; x + 1 < rows.samples; ++x) {
    pixels[2 * x] = chroma_between(rows, x, x + 1, rows.odd_rounding);
    pixels[2 * x + 1] = chroma_between(rows, x + 1, x, rows.even_rounding);
  }
}

inline void repeat_grey(const std::uint8_t* grey, std::size_t pixels,
                        std::uint8_t* __restrict rgb) {
  for (std::size_t x = 0; x < pixels; ++x) {
    rgb[3 * x] = rgb[3 * x + 1] = rgb[3 * x + 2] = grey[x];
  }
}

}  // namespace

void upsample_chroma(const ChromaRows& rows, std::uint8_t* full, Instructions instructions) {
  if (!rows.doubled_across) {
    run_with(instructions, [&] { blend_chroma_rows(rows, full); });
    return;
  }
  const std::size_t last = rows.samples - 1;
  full[0] = chroma_between(rows, 0, 0, rows.even_rounding);
  fill_gaps(rows, full + 1, instructions);
  full[2 * last + 1] = chroma_between(rows, last, last, rows.odd_rounding);
}

void ycbcr_to_rgb(YCbCrRow row, std::size_t pixels, std::uint8_t* rgb,
                  [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2 && pixels >= kVectorPixels) {
    convert_colours_avx2(row, pixels, rgb);
    return;
  }
#endif
  convert_colours(row, pixels, rgb);
}

void grey_to_rgb(const std::uint8_t* grey, std::size_t pixels, std::uint8_t* rgb,
                 Instructions instructions) {
  run_with(instructions, [=] { repeat_grey(grey, pixels, rgb); });
}

}  // namespace funnel::image
