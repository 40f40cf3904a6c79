#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <span>

#include "funnel/plugin.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/tiff_tiles.hpp"
#include "image/formats/upright_output.hpp"
#include "image/opencv_views.hpp"
#include "opencv_tiff.hpp"

namespace funnel::image {
namespace {

int colour_flag(int reduction) {
  switch (reduction) {
    case 2:
      return cv::IMREAD_REDUCED_COLOR_2;
    case 4:
      return cv::IMREAD_REDUCED_COLOR_4;
    case 8:
      return cv::IMREAD_REDUCED_COLOR_8;
    default:
      return cv::IMREAD_COLOR;
  }
}

// Decodes into target's memory if that is of the right size, and else into new memory.
cv::Mat decode_bgr(Bytes file, const DecodePlan& plan, cv::Mat target = {}) {
  if (file.size() > std::numeric_limits<int>::max()) {
    skip_undecodable(plan.format, "OpenCV reads at most 2 GiB");
  }
  // Which formats OpenCV turns upright depends on its version, and it allocates to do so.
  const int flags = colour_flag(plan.reduction) | cv::IMREAD_IGNORE_ORIENTATION;
  try {
    target = cv::imdecode({file.data(), static_cast<int>(file.size())}, flags, &target);
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) {
      throw OutOfMemory(error.err);
    }
    skip_undecodable(plan.format, "OpenCV refuses it (" + error.err + ")");
  }
  if (target.empty()) {
    skip_undecodable(plan.format, "it is damaged, or of a kind that OpenCV does not read");
  }
  return target;
}

void decode_rgb(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> pixels) {
  // When it rejects a header, OpenCV 4.6 returns the target untouched, as if it had succeeded. If
  // this mark survives, a second decode without a target tells whether that happened.
  static constexpr std::array<std::uint8_t, 3> kMark{0xFD, 0x02, 0x9B};
  std::copy(kMark.begin(), kMark.end(), pixels.begin());
  cv::Mat rgb(plan.height, plan.width, CV_8UC3, pixels.data());
  cv::Mat bgr = decode_bgr(file, plan, rgb);
  if (std::equal(kMark.begin(), kMark.end(), pixels.begin())) {
    bgr = decode_bgr(file, plan);
  }
  if (bgr.size() != rgb.size()) {
    skip_undecodable(plan.format, "its headers disagree about its size");
  }
  // Given two matrices over the same memory, cvtColor works in place; given one, it copies.
  cv::cvtColor(bgr, rgb, cv::COLOR_BGR2RGB);
}

class OpenCvDecode {
 public:
  static Declaration declare() {
    return {.stage = "decode",
            .backend = "opencv",
            .help = "Decodes JPEG, PNG, WebP, BMP and TIFF with cv::imdecode, as most loaders do",
            .priority = 20,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_IMAGE,
            .params = {DecodePlanner::scaled_param()}};
  }

  static void configure(const Setup& /*setup*/, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = image_format(kVaries, kVaries);
  }

  explicit OpenCvDecode(const Setup& setup) : planner_(setup) {
    report_opencv_version(setup);
    setup.fact(FUNNEL_FACT_DESCRIPTION, "OpenCV decoder");
  }

  void process(const Call& call) {
    const Bytes file = call.input().bytes();
    const DecodePlan plan = planner_.plan(file);
    output_.write(call, plan, [&](std::span<std::uint8_t> rgb) {
      if (plan.format == Format::kTiff) {
        decode_tiff(file, plan, rgb);
      } else {
        decode_rgb(file, plan, rgb);
      }
    });
  }

 private:
  void decode_tiff(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
    DecodePlan wide = plan;
    wide.width = tiff_reading_width(file, plan);
    file = tiff_for_opencv(file, wide.width, tiff_copy_);
    if (wide.width == plan.width) {
      decode_rgb(file, plan, rgb);
      return;
    }
    const std::span<std::uint8_t> rows = wide_rows_.take(wide.row_bytes() * wide.height);
    decode_rgb(file, wide, rows);
    for (int row = 0; row < plan.height; ++row) {
      std::copy_n(&rows[row * wide.row_bytes()], plan.row_bytes(), &rgb[row * plan.row_bytes()]);
    }
  }

  DecodePlanner planner_;
  UprightOutput output_;
  Scratch<> tiff_copy_;
  Scratch<> wide_rows_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::OpenCvDecode)
