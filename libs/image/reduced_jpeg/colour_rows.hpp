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

// The stored rows on either side of a picture's row. They are the same if it has one of its own.
struct ChromaRows {
  const std::uint8_t* near;
  const std::uint8_t* far;
  std::size_t samples;
  bool doubled_across;
  // In sixteenths, for the even and the odd pixels. libjpeg varies it, to spread the error evenly.
  int even_rounding;
  int odd_rounding;
};

// All give libjpeg's very bytes.
void upsample_chroma(const ChromaRows& rows, std::uint8_t* full, Instructions instructions);
void ycbcr_to_rgb(YCbCrRow row, std::size_t pixels, std::uint8_t* rgb, Instructions instructions);
void grey_to_rgb(const std::uint8_t* grey, std::size_t pixels, std::uint8_t* rgb,
                 Instructions instructions);

}  // namespace funnel::image
