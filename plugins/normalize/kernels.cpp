#include "kernels.hpp"

#include <array>

#include "image/instructions.hpp"
#include "image/normalization.hpp"

namespace funnel::image {
namespace {

constexpr Normalization kImageNet = [] {
  constexpr std::array kMean{0.485, 0.456, 0.406};
  constexpr std::array kStd{0.229, 0.224, 0.225};
  Normalization made{};
  for (std::size_t channel = 0; channel < 3; ++channel) {
    made.scale[channel] = static_cast<float>(1 / (255 * kStd[channel]));
    made.offset[channel] = static_cast<float>(-kMean[channel] / kStd[channel]);
  }
  return made;
}();

// A whole number both of pixels and of vectors, so that each lane keeps to one channel.
constexpr std::size_t kBlock = 96;

constexpr std::array<float, kBlock> repeated(const std::array<float, 3>& values) {
  std::array<float, kBlock> block{};
  for (std::size_t i = 0; i < kBlock; ++i) {
    block[i] = values[i % 3];
  }
  return block;
}

constexpr std::array kScales = repeated(kImageNet.scale);
constexpr std::array kOffsets = repeated(kImageNet.offset);

inline void to_packed(const std::uint8_t* __restrict rgb, std::size_t count,
                      float* __restrict tensor) {
  const auto block = [=](std::size_t start, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) {
      tensor[start + i] = static_cast<float>(rgb[start + i]) * kScales[i] + kOffsets[i];
    }
  };
  std::size_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    block(done, kBlock);
  }
  block(done, count - done);
}

}  // namespace

void normalize_to_chw(const std::uint8_t* rgb, std::size_t pixels, float* tensor) {
  run_with(best_instructions(), [=] { to_planes(rgb, pixels, kImageNet, tensor); });
}

void normalize_to_hwc(const std::uint8_t* rgb, std::size_t pixels, float* tensor) {
  run_with(best_instructions(), [=] { to_packed(rgb, 3 * pixels, tensor); });
}

}  // namespace funnel::image
