#include "image/resize/triangle_filter.hpp"

#include <algorithm>
#include <cmath>

namespace funnel::image {
namespace {

int whole_groups(int count) {
  return (count + TriangleFilter::kGroup - 1) / TriangleFilter::kGroup * TriangleFilter::kGroup;
}

}  // namespace

void TriangleFilter::reshape(const FilterShape& shape) {
  if (shape == shape_) {
    return;
  }
  shape_ = {};  // in case memory runs out
  const double step = shape.extent / shape.target;
  const double radius = shape.antialias ? std::max(step, 1.0) : 1.0;
  const int most_taps = std::min(static_cast<int>(std::ceil(2 * radius)), shape.source);
  padded_taps_ = whole_groups(most_taps);
  spans_.assign(whole_groups(shape.target), {});
  weights_.assign(spans_.size() * padded_taps_, 0);

  for (int pixel = 0; pixel < shape.target; ++pixel) {
    const int place = shape.mirrored ? shape.target - 1 - pixel : pixel;
    const double centre = shape.start + (place + 0.5) * step - 0.5;
    const int first = static_cast<int>(std::max(centre - radius + 1, 0.0));
    const int end = std::min(static_cast<int>(std::ceil(centre + radius)), shape.source);
    const int taps = std::min(end - first, most_taps);
    spans_[pixel] = {first, taps};

    const auto height = [&](int tap) { return radius - std::abs(first + tap - centre); };
    double total = 0;
    for (int tap = 0; tap < taps; ++tap) {
      total += height(tap);
    }
    // Rounding the running sum, not each weight, keeps a flat colour exactly as it is.
    const double scale = (1 << kWeightBits) / total;
    double sum = 0;
    int given = 0;
    for (int tap = 0; tap < taps; ++tap) {
      sum += height(tap);
      const int due = (static_cast<int>(2 * sum * scale) + 1) / 2;
      weights_[static_cast<std::size_t>(pixel) * padded_taps_ + tap] =
          static_cast<std::int16_t>(due - given);
      given = due;
    }
  }
  shape_ = shape;
}

}  // namespace funnel::image
