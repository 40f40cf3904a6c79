#include "geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace funnel::image {
namespace {

constexpr double kWidestRatio = 4.0 / 3.0;
constexpr int kCropAttempts = 10;

int rounded(double value) { return static_cast<int>(std::lround(value)); }

cv::Rect largest_central_crop(cv::Size image) {
  const int width = std::min(image.width, rounded(image.height * kWidestRatio));
  const int height = std::min(image.height, rounded(image.width * kWidestRatio));
  return {(image.width - width) / 2, (image.height - height) / 2, width, height};
}

}  // namespace

cv::Rect random_crop(cv::Size image, double min_area, Random& random) {
  for (int attempt = 0; attempt < kCropAttempts; ++attempt) {
    const double area = random.between(min_area, 1) * image.width * image.height;
    const double ratio = std::pow(kWidestRatio, random.around(0, 1));
    const int width = rounded(std::sqrt(area * ratio));
    const int height = rounded(std::sqrt(area / ratio));
    if (width > 0 && width <= image.width && height > 0 && height <= image.height) {
      const int left = random.below(image.width - width + 1);
      const int top = random.below(image.height - height + 1);
      return {left, top, width, height};
    }
  }
  return largest_central_crop(image);
}

cv::Matx23d random_warp(cv::Size image, double max_degrees, double max_zoom, Random& random) {
  const double angle = random.around(0, max_degrees) * std::numbers::pi / 180;
  const double scale = random.around(1, max_zoom);
  const double along = scale * std::cos(angle);
  const double across = scale * std::sin(angle);
  const double x = (image.width - 1) / 2.0;
  const double y = (image.height - 1) / 2.0;
  return {along, -across, x - along * x + across * y, across, along, y - across * x - along * y};
}

}  // namespace funnel::image
