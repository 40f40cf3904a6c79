#include "image/resize/resampler.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "image/opencv_views.hpp"

namespace funnel::image {

void Resampler::resize(const cv::Mat& source, cv::Mat& target) {
  const cv::Size shrunk(std::min(source.cols, target.cols), std::min(source.rows, target.rows));
  if (!antialias_ || shrunk == source.size()) {
    cv::resize(source, target, target.size(), 0, 0, cv::INTER_LINEAR);
  } else if (shrunk == target.size()) {
    cv::resize(source, target, target.size(), 0, 0, cv::INTER_AREA);
  } else {
    // INTER_AREA stops averaging along both sides as soon as one of them grows.
    cv::Mat half_done = scratch_mat(half_done_, shrunk);
    cv::resize(source, half_done, shrunk, 0, 0, cv::INTER_AREA);
    cv::resize(half_done, target, target.size(), 0, 0, cv::INTER_LINEAR);
  }
}

}  // namespace funnel::image
