#include "geometry.hpp"

#include <cmath>
#include <numbers>

namespace funnel::image {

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
