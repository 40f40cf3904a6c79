#include "image/reduced_jpeg/crop_decoder.hpp"

namespace funnel::image {
namespace {

// 34 dB is a mean square of 26. The estimate takes the blocks to be unrelated, and the errors of a
// regular pattern can add up to several times as much.
constexpr double kMostLoss = 8;
// Beyond this, the next scale would most likely be read in vain too.
constexpr double kHopelessLoss = 8 * kMostLoss;

}  // namespace

int largest_reduction_for(const Geometry& geometry) {
  int by = 8;
  while (by > 1 && (geometry.box.width / by < geometry.size.width ||
                    geometry.box.height / by < geometry.size.height)) {
    by /= 2;
  }
  return by;
}

bool CropDecoder::read(Bytes file, const Geometry& geometry, int most, Resizer& resizer) {
  entropy_time_ = {};
  JpegHeaders headers;
  if (!headers.read_first(file) ||
      !geometry.box.lies_within({headers.frame().width, headers.frame().height})) {
    return false;
  }
  for (reduction_ = most;;) {
    region_ = resizer.prepare(geometry, reduction_);
    const bool sound = jpeg_.read(headers, reduction_, region_);
    entropy_time_ += jpeg_.entropy_time();
    if (!sound || reduction_ == 1) {
      return sound;
    }
    const double loss =
        jpeg_.loss().after_resizing(resizer.across().gains(), resizer.down().gains());
    if (loss <= kMostLoss) {
      return true;
    }
    reduction_ = loss < kHopelessLoss ? reduction_ / 2 : 1;
  }
}

RgbRows CropDecoder::region() {
  const std::span<std::uint8_t> rgb = rgb_.take(Size{region_.width, region_.height}.rgb_bytes());
  jpeg_.write_rgb(region_, rgb);
  return {rgb.data(), std::size_t{3} * region_.width};
}

}  // namespace funnel::image
