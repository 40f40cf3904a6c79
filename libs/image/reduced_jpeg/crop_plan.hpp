// How little of a file need be decoded for a crop of it that will be resized.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "image/box.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/resize/bilinear_resizer.hpp"

namespace funnel::image {

struct CropPlan {
  // The crop is of the stored pixels, and lies within them. A JPEG is reduced as far as leaves the
  // crop at least least_size; without one, not at all. Throws Skip as plan_decoding does.
  CropPlan(const ImageHeader& header, const Crop& wanted, std::optional<Size> least_size);

  [[nodiscard]] std::size_t region_bytes() const {
    return Size{region.width, region.height}.rgb_bytes();
  }
  // From the region's first pixel.
  [[nodiscard]] ResizeSource source(const std::uint8_t* rgb, std::size_t stride) const;

  Crop crop;
  DecodePlan whole;
  Box region;  // the reduced pixels that the crop touches
};

}  // namespace funnel::image
