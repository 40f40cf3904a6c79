#pragma once

#include <opencv2/core.hpp>

#include "image/scratch.hpp"

namespace funnel::image {

// Resizes RGB images. A side that grows is interpolated bilinearly. So is a side that shrinks,
// unless antialiasing is on: then each pixel is the mean of the area that it covers.
class Resampler {
 public:
  explicit Resampler(bool antialias) : antialias_(antialias) {}

  // Fills target, whose size it keeps.
  void resize(const cv::Mat& source, cv::Mat& target);

 private:
  bool antialias_;
  Scratch<> half_done_;
};

}  // namespace funnel::image
