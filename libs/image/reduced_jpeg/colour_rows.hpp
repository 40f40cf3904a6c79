// From a JPEG's planes to packed RGB.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/instructions.hpp"

namespace funnel::image {

struct YCbCrRow {
  const std::uint8_t* luma;
  const std::uint8_t* blue;
  const std::uint8_t* red;
};

void ycbcr_to_rgb(YCbCrRow row, std::size_t pixels, std::uint8_t* rgb, Instructions instructions);
void grey_to_rgb(const std::uint8_t* grey, std::size_t pixels, std::uint8_t* rgb,
                 Instructions instructions);

}  // namespace funnel::image
