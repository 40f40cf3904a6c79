#include "kernels.hpp"

#include <array>

#include "funnel/plugin.h"

namespace funnel::image {
namespace {

constexpr std::array kMean{0.485, 0.456, 0.406};
constexpr std::array kStd{0.229, 0.224, 0.225};

// A whole number both of pixels and of vectors, so that each lane keeps to one channel.
constexpr std::size_t kBlock = 96;

struct Coefficients {
  std::array<float, kBlock> scale;
  std::array<float, kBlock> offset;
};

constexpr Coefficients kCoefficients = [] {
  Coefficients made{};
  for (std::size_t i = 0; i < kBlock; ++i) {
    made.scale[i] = static_cast<float>(1 / (255 * kStd[i % 3]));
    made.offset[i] = static_cast<float>(-kMean[i % 3] / kStd[i % 3]);
  }
  return made;
}();

inline float normalized(std::uint8_t value, std::size_t place) {
  return static_cast<float>(value) * kCoefficients.scale[place] + kCoefficients.offset[place];
}

inline void to_chw(const std::uint8_t* __restrict rgb, std::size_t pixels,
                   float* __restrict tensor) {
  for (std::size_t i = 0; i < pixels; ++i) {
    tensor[i] = normalized(rgb[3 * i], 0);
    tensor[pixels + i] = normalized(rgb[3 * i + 1], 1);
    tensor[2 * pixels + i] = normalized(rgb[3 * i + 2], 2);
  }
}

inline void to_hwc(const std::uint8_t* __restrict rgb, std::size_t pixels,
                   float* __restrict tensor) {
  const std::size_t count = 3 * pixels;
  std::size_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    for (std::size_t i = 0; i < kBlock; ++i) {
      tensor[done + i] = normalized(rgb[done + i], i);
    }
  }
  for (std::size_t i = 0; done + i < count; ++i) {
    tensor[done + i] = normalized(rgb[done + i], i);
  }
}

#ifdef __x86_64__
// The same loop, compiled again: baseline x86-64 has no byte shuffle to separate the channels.
template <NormalizeKernel Kernel>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const std::uint8_t* rgb, std::size_t pixels,
                                                     float* tensor) {
  Kernel(rgb, pixels, tensor);
}
#endif

}  // namespace

NormalizeKernel normalize_kernel(std::uint32_t layout) {
  const bool planar = layout == FUNNEL_LAYOUT_CHW;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return planar ? with_avx2<to_chw> : with_avx2<to_hwc>;
  }
#endif
  return planar ? to_chw : to_hwc;
}

}  // namespace funnel::image
