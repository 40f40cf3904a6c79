#pragma once

#include <opencv2/core.hpp>

#include "image/random.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

// Changes brightness, contrast and saturation by factors within strength of 1, and turns the hue
// by up to max_hue of a full circle, in a random order, as torchvision's ColorJitter does.
class ColorJitter {
 public:
  ColorJitter(double strength, double max_hue) : strength_(strength), max_hue_(max_hue) {}

  [[nodiscard]] bool enabled() const { return strength_ > 0 || max_hue_ > 0; }
  void apply(cv::Mat& image, Random& random);

 private:
  void scale_saturation(cv::Mat& image, double factor);
  void turn_hue(cv::Mat& image, double turns);

  double strength_;
  double max_hue_;
  Scratch<> scratch_;
};

}  // namespace funnel::image
