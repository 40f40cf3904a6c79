#include "color_jitter.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "image/opencv_views.hpp"

namespace funnel::image {
namespace {

enum class Change { kBrightness, kContrast, kSaturation, kHue };

// What red, green and blue contribute to grey, by ITU-R BT.601.
constexpr std::array kLuma{0.299, 0.587, 0.114};

// std::shuffle would give another order with another standard library.
std::array<Change, 4> random_order(Random& random) {
  std::array order{Change::kBrightness, Change::kContrast, Change::kSaturation, Change::kHue};
  for (int last = static_cast<int>(order.size()) - 1; last > 0; --last) {
    std::swap(order[last], order[random.below(last + 1)]);
  }
  return order;
}

void scale_contrast(cv::Mat& image, double factor) {
  const cv::Scalar mean = cv::mean(image);
  const double grey = kLuma[0] * mean[0] + kLuma[1] * mean[1] + kLuma[2] * mean[2];
  image.convertTo(image, -1, factor, (1 - factor) * grey);
}

}  // namespace

void ColorJitter::apply(cv::Mat& image, Random& random) {
  for (const Change change : random_order(random)) {
    const double draw = random.around(0, 1);
    const double amount = draw * (change == Change::kHue ? max_hue_ : strength_);
    if (amount == 0) {
      continue;
    }
    switch (change) {
      case Change::kBrightness:
        image.convertTo(image, -1, 1 + amount);
        break;
      case Change::kContrast:
        scale_contrast(image, 1 + amount);
        break;
      case Change::kSaturation:
        scale_saturation(image, 1 + amount);
        break;
      case Change::kHue:
        turn_hue(image, amount);
        break;
    }
  }
}

void ColorJitter::scale_saturation(cv::Mat& image, double factor) {
  cv::Matx33d blend_with_grey;
  for (int to = 0; to < 3; ++to) {
    for (int from = 0; from < 3; ++from) {
      blend_with_grey(to, from) = (1 - factor) * kLuma[from] + (to == from ? factor : 0);
    }
  }
  // Asked to work in place, cv::transform allocates a copy of its own.
  cv::Mat blended = scratch_mat(scratch_, image.size());
  cv::transform(image, blended, blend_with_grey);
  blended.copyTo(image);
}

void ColorJitter::turn_hue(cv::Mat& image, double turns) {
  constexpr unsigned kHuesPerTurn = 180;  // in OpenCV's 8-bit HSV
  const auto shift = static_cast<unsigned>(std::lround((1 + turns) * kHuesPerTurn));
  cv::Mat hsv = scratch_mat(scratch_, image.size());
  cv::cvtColor(image, hsv, cv::COLOR_RGB2HSV);
  std::uint8_t* const values = hsv.data;
  const std::size_t count = hsv.total() * 3;
  for (std::size_t hue = 0; hue < count; hue += 3) {
    values[hue] = static_cast<std::uint8_t>((values[hue] + shift) % kHuesPerTurn);
  }
  cv::cvtColor(hsv, image, cv::COLOR_HSV2RGB);
}

}  // namespace funnel::image
