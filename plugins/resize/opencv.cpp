#include <algorithm>
#include <opencv2/core.hpp>

#include "funnel/plugin.hpp"
#include "image/opencv_views.hpp"
#include "image/resize/resampler.hpp"
#include "params.hpp"

namespace funnel::image {
namespace {

cv::Rect central_square(cv::Size size) {
  const int side = std::min(size.width, size.height);
  return {(size.width - side) / 2, (size.height - side) / 2, side, side};
}

class OpenCvResize {
 public:
  static Declaration declare() {
    return {.stage = "resize",
            .backend = "opencv",
            .help = "Resizes an image to image_size x image_size with OpenCV",
            .priority = 20,
            .takes = FUNNEL_KIND_IMAGE,
            .gives = FUNNEL_KIND_IMAGE,
            .params = resize_params()};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = image_format(setup->image_size, setup->image_size);
  }

  explicit OpenCvResize(const Setup& setup)
      : side_(static_cast<int>(setup->image_size)),
        crop_(setup.text("fit") == "crop"),
        resampler_(setup.boolean("antialias")) {
    report_opencv_version(setup);
  }

  void process(const Call& call) {
    const cv::Mat input = input_mat(call);
    cv::Mat output = output_mat(call, {side_, side_});
    // Cropping first spares resizing the margins.
    resampler_.resize(crop_ ? input(central_square(input.size())) : input, output);
  }

 private:
  int side_;
  bool crop_;
  Resampler resampler_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::OpenCvResize)
