#include "image/formats/tiff_tiles.hpp"

#include <cstdint>

#include "image/formats/tiff_directory.hpp"

namespace funnel::image {

int tiff_reading_width(Bytes tiff, const DecodePlan& plan) try {
  const TiffDirectory directory(tiff);
  const std::uint64_t tile = directory.first_value(TiffTag::kTileWidth);
  if (tile == 0 || directory.colour_samples() > 1 ||
      (directory.first_value(TiffTag::kBitsPerSample) <= 8 &&
       directory.first_value(TiffTag::kSamplesPerPixel) <= 1)) {
    return plan.width;
  }
  const std::uint64_t width = ((plan.width - 1) / tile + 1) * tile;
  require_within_pixel_limit(width, plan.height);
  return static_cast<int>(width);
} catch (const PastEnd&) {
  skip_undecodable(Format::kTiff, "its header is damaged");
}

}  // namespace funnel::image
