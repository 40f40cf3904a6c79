// OpenCV matrices over memory that OpenCV does not own. An OpenCV function writes straight into
// such a matrix as long as it already has the result's size and type.
#pragma once

#include <cstddef>
#include <opencv2/core.hpp>
#include <sstream>
#include <string>

#include "funnel/cpp/context.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

// cv::Mat has no read-only form: the caller must not write to it.
inline cv::Mat input_mat(const Call& call) {
  const Input input = call.input();
  return {static_cast<int>(input.height()), static_cast<int>(input.width()), CV_8UC3,
          input.raw().data};
}

inline cv::Mat output_mat(const Call& call, cv::Size size) {
  return {size, CV_8UC3, call.output(image_format(size.height, size.width)).bytes().data()};
}

inline cv::Mat scratch_mat(Scratch<>& scratch, cv::Size size) {
  return {size, CV_8UC3,
          scratch.take(static_cast<std::size_t>(size.width) * size.height * 3).data()};
}

// OpenCV marks what it dispatches to with "*", and what it cannot use here with "?".
inline std::string opencv_vector_instructions() {
  std::istringstream features(cv::getCPUFeaturesLine());
  std::string used;
  for (std::string feature; features >> feature;) {
    if (!feature.ends_with('?')) {
      used += (used.empty() ? "" : " ") + feature.substr(feature.starts_with('*') ? 1 : 0);
    }
  }
  return used.empty() ? "none" : used;
}

inline void report_opencv_version(const Context& context) {
  context.fact("library", "OpenCV " + cv::getVersionString());
  context.fact("vector_instructions", opencv_vector_instructions());
}

}  // namespace funnel::image
