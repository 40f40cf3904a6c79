#include "image/crop/random_crop.hpp"

#include <algorithm>
#include <cmath>

namespace funnel::image {
namespace {

constexpr double kWidestRatio = 4.0 / 3.0;
constexpr int kCropAttempts = 10;

int rounded(double value) { return static_cast<int>(std::lround(value)); }

}  // namespace

Box random_crop(int width, int height, double min_area, Random& random) {
  for (int attempt = 0; attempt < kCropAttempts; ++attempt) {
    const double area = random.between(min_area, 1) * width * height;
    const double ratio = std::pow(kWidestRatio, random.around(0, 1));
    const int across = rounded(std::sqrt(area * ratio));
    const int down = rounded(std::sqrt(area / ratio));
    if (across > 0 && across <= width && down > 0 && down <= height) {
      const int left = random.below(width - across + 1);
      const int top = random.below(height - down + 1);
      return {left, top, across, down};
    }
  }
  const int across = std::min(width, rounded(height * kWidestRatio));
  const int down = std::min(height, rounded(width * kWidestRatio));
  return {(width - across) / 2, (height - down) / 2, across, down};
}

std::vector<Param> CropChooser::params() {
  return {Param::boolean("crop", "false", "resize a random region to image_size, as augment does"),
          Param::number("crop_min_area", "0.08", "smallest share of the image that a crop keeps")
              .range(0.001, 1),
          Param::boolean("flip", "false", "mirror half of the images left to right")};
}

CropChooser::CropChooser(const Setup& setup)
    : crop_(setup.boolean("crop")),
      min_area_(setup.number("crop_min_area")),
      flip_(setup.boolean("flip")) {}

Crop CropChooser::choose(int width, int height, std::uint64_t seed) const {
  Random parts(seed);
  Random for_crop = parts.split();
  return {crop_ ? random_crop(width, height, min_area_, for_crop) : Box{0, 0, width, height},
          flip_ && parts.split().below(2) == 1};
}

}  // namespace funnel::image
