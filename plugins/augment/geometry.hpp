// The random choices that move pixels.
#pragma once

#include <opencv2/core.hpp>

#include "random.hpp"

namespace funnel::image {

// A region distributed as in torchvision's RandomResizedCrop: from min_area of the image to all of
// it, with an aspect ratio from 3:4 to 4:3.
cv::Rect random_crop(cv::Size image, double min_area, Random& random);

// The affine map from input to output for a turn of up to max_degrees either way and a
// magnification within max_zoom of 1, both about the centre.
cv::Matx23d random_warp(cv::Size image, double max_degrees, double max_zoom, Random& random);

}  // namespace funnel::image
