// Packed RGB to planes of floats, with a scale and an offset for each channel.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace funnel::image {

struct Normalization {
  std::array<float, 3> scale;
  std::array<float, 3> offset;
};

// Call it through run_with: baseline x86-64 has no byte shuffle to separate the channels.
inline void to_planes(const std::uint8_t* __restrict rgb, std::size_t pixels,
                      const Normalization by, float* __restrict planes) {
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      planes[channel * pixels + pixel] =
          static_cast<float>(rgb[3 * pixel + channel]) * by.scale[channel] + by.offset[channel];
    }
  }
}

}  // namespace funnel::image
