#include "image/reduced_jpeg/crop_decoder.hpp"

#include <algorithm>

namespace funnel::image {
namespace {

// 34 dB is a mean square of 26. The estimate takes most blocks to be unrelated, and the errors of a
// regular pattern can add up to three times as much.
constexpr double kMostLoss = 7;

// It leaves half as many pixels again as the resize gives. With fewer, so many photos lose too
// much, and are read twice, that it saves no time. OpenCV's filters let too many frequencies
// through.
int reduction_to_try(const Geometry& geometry, int most) {
  const double step = std::min(static_cast<double>(geometry.box.width) / geometry.size.width,
                               static_cast<double>(geometry.box.height) / geometry.size.height);
  const bool smooths = geometry.filter == Filter::kBilinear || geometry.filter == Filter::kBicubic;
  int by = smooths ? most : 1;
  while (by > 1 && step < 1.5 * by) {
    by /= 2;
  }
  return by;
}

}  // namespace

bool CropDecoder::read(Bytes file, const Geometry& geometry, bool scaled, Resizer& resizer) {
  return (scaled && read_reduced(file, geometry, kMostReduction, resizer)) ||
         read_at(1, file, geometry, resizer);
}

bool CropDecoder::read_reduced(Bytes file, const Geometry& geometry, int most, Resizer& resizer) {
  const int reduction = reduction_to_try(geometry, most);
  return reduction > 1 && read_at(reduction, file, geometry, resizer) && jpeg_.loss() <= kMostLoss;
}

bool CropDecoder::read_at(int reduction, Bytes file, const Geometry& geometry, Resizer& resizer) {
  JpegHeaders headers;
  if (!headers.read_first(file) ||
      !geometry.box.lies_within({headers.frame().width, headers.frame().height})) {
    return false;
  }
  region_ = resizer.prepare(geometry, reduction);
  return jpeg_.read(headers, {reduction, resizer.across().gains(), resizer.down().gains()},
                    region_);
}

RgbRows CropDecoder::region() {
  const std::span<std::uint8_t> rgb = rgb_.take(Size{region_.width, region_.height}.rgb_bytes());
  jpeg_.write_rgb(region_, rgb);
  return {rgb.data(), std::size_t{3} * region_.width};
}

}  // namespace funnel::image
