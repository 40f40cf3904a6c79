#include <chrono>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "color_jitter.hpp"
#include "funnel/plugin.hpp"
#include "geometry.hpp"
#include "image/crop/random_crop.hpp"
#include "image/opencv_views.hpp"
#include "image/random.hpp"
#include "image/resize/resampler.hpp"

namespace funnel::image {
namespace {

// Each part draws from a generator of its own, so that turning one on or off leaves the others'
// choices as they were.
template <typename Body>
void run_part(const Call& call, const char* name, bool enabled, Random random, const Body& body) {
  if (!enabled) {
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  body(random);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  call.add_part_time(name, taken.count());
}

void copy_unless_there(const cv::Mat& image, cv::Mat& target) {
  if (image.data != target.data) {
    image.copyTo(target);
  }
}

class OpenCvAugment {
 public:
  static Declaration declare() {
    return {
        .stage = "augment",
        .backend = "opencv",
        .help = "Crops, flips, rotates, zooms and recolours an image at random with OpenCV",
        .priority = 20,
        .takes = FUNNEL_KIND_IMAGE,
        .gives = FUNNEL_KIND_IMAGE,
        .params = {
            Param::boolean("crop", "true",
                           "resize a random region to image_size; false keeps the input's size"),
            Param::number("crop_min_area", "0.08", "smallest share of the image that a crop keeps")
                .range(0.001, 1),
            Param::boolean("flip", "true", "mirror half of the images left to right"),
            Param::number("rotate_degrees", "0", "rotate by up to this angle either way")
                .range(0, 180),
            Param::number("zoom", "0", "magnify by a factor from 1 - zoom to 1 + zoom")
                .range(0, 0.9),
            Param::number("jitter", "0",
                          "vary brightness, contrast and saturation by up to this share")
                .range(0, 1),
            Param::number("jitter_hue", "0", "turn the hue by up to this share of a full circle")
                .range(0, 0.5),
        }};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = setup.boolean("crop") ? image_format(setup->image_size, setup->image_size)
                                   : image_format(setup.input().height(), setup.input().width());
  }

  explicit OpenCvAugment(const Setup& setup)
      : side_(static_cast<int>(setup->image_size)),
        crop_(setup.boolean("crop")),
        crop_min_area_(setup.number("crop_min_area")),
        flip_(setup.boolean("flip")),
        max_degrees_(setup.number("rotate_degrees")),
        max_zoom_(setup.number("zoom")),
        jitter_(setup.number("jitter"), setup.number("jitter_hue")) {
    report_opencv_version(setup);
  }

  void process(const Call& call) {
    cv::Mat image = input_mat(call);
    const cv::Size size = crop_ ? cv::Size(side_, side_) : image.size();
    cv::Mat output = output_mat(call, size);
    const bool warp = max_degrees_ > 0 || max_zoom_ > 0;
    // A warp cannot work in place, so the parts before it stay out of the output.
    cv::Mat unwarped = warp ? scratch_mat(unwarped_, size) : output;

    Random parts(call.seed());
    run_part(call, "crop", crop_, parts.split(), [&](Random& random) {
      const Box box = random_crop(image.cols, image.rows, crop_min_area_, random);
      resampler_.resize(image(cv::Rect(box.left, box.top, box.width, box.height)), unwarped);
      image = unwarped;
    });
    run_part(call, "flip", flip_, parts.split(), [&](Random& random) {
      if (random.below(2) == 1) {
        cv::flip(image, unwarped, 1);
        image = unwarped;
      }
    });
    run_part(call, "rotate_zoom", warp, parts.split(), [&](Random& random) {
      cv::warpAffine(image, output, random_warp(size, max_degrees_, max_zoom_, random), size,
                     cv::INTER_LINEAR, cv::BORDER_CONSTANT);
      image = output;
    });
    copy_unless_there(image, output);
    run_part(call, "jitter", jitter_.enabled(), parts.split(),
             [&](Random& random) { jitter_.apply(output, random); });
  }

 private:
  int side_;
  bool crop_;
  double crop_min_area_;
  bool flip_;
  double max_degrees_;
  double max_zoom_;
  ColorJitter jitter_;
  Resampler resampler_{/*antialias=*/true};
  Scratch<> unwarped_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::OpenCvAugment)
