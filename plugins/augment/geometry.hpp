// The random choices that move pixels.
#pragma once

#include <opencv2/core.hpp>

#include "image/random.hpp"

namespace funnel::image {

// The affine map from input to output for a turn of up to max_degrees either way and a
// magnification within max_zoom of 1, both about the centre.
cv::Matx23d random_warp(cv::Size image, double max_degrees, double max_zoom, Random& random);

}  // namespace funnel::image
