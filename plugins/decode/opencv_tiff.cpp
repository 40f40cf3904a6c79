#include "opencv_tiff.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "image/formats/image_header.hpp"
#include "image/formats/tiff_directory.hpp"

namespace funnel::image {

Bytes tiff_for_opencv(Bytes tiff, int width, Scratch<>& scratch) try {
  const TiffDirectory directory(tiff);
  std::span<std::uint8_t> copy;
  const auto set = [&](TiffTag tag, std::uint64_t value) {
    if (copy.empty()) {
      copy = scratch.take(tiff.size());
      std::ranges::copy(tiff, copy.begin());
    }
    const Bytes stored = directory.first_field(tag);
    const std::span<std::uint8_t> field = copy.subspan(stored.data() - tiff.data(), stored.size());
    for (std::uint8_t& byte : field) {
      byte = static_cast<std::uint8_t>(value);
      value >>= 8U;
    }
    if (value != 0) {
      skip_undecodable(Format::kTiff, "OpenCV would scramble its last column of tiles");
    }
    if (as_text(tiff).starts_with("MM")) {
      std::ranges::reverse(field);
    }
  };
  // OpenCV multiplies the colours by the alpha, unless the file says that this is done.
  if (directory.first_value(TiffTag::kExtraSamples) == kPlainAlpha) {
    set(TiffTag::kExtraSamples, kMultipliedAlpha);
  }
  // It turns a TIFF whatever the flags say, and mirrors each tile in its place.
  if (directory.orientation() != kUpright) {
    set(TiffTag::kOrientation, kUpright);
  }
  if (directory.first_value(TiffTag::kWidth) != static_cast<std::uint64_t>(width)) {
    set(TiffTag::kWidth, width);
  }
  return copy.empty() ? tiff : copy;
} catch (const PastEnd&) {
  skip_undecodable(Format::kTiff, "its header is damaged");
}

}  // namespace funnel::image
