#include "image/formats/upright_output.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace funnel::image {
namespace {

// Turning reads down columns; narrow bands keep the rows that it touches in the cache.
constexpr std::ptrdiff_t kBandPixels = 64;

// Whether the upright picture's rows, or its columns, run against the stored order.
bool reverses_across(int orientation) { return orientation % 4 >= 2; }
bool reverses_down(int orientation) { return (orientation - 1) % 4 >= 2; }

// Fills upright, which has as many bytes as stored.
void turn_upright(const DecodePlan& plan, Bytes stored, std::uint8_t* upright) {
  const CropView view = upright_view(plan, stored.data());
  for (std::ptrdiff_t band = 0; band < view.width; band += kBandPixels) {
    const std::ptrdiff_t band_end = std::min<std::ptrdiff_t>(band + kBandPixels, view.width);
    for (std::ptrdiff_t y = 0; y < view.height; ++y) {
      for (std::ptrdiff_t x = band; x < band_end; ++x) {
        std::memcpy(upright + (y * view.width + x) * 3,
                    view.origin + (y * view.y_step + x * view.x_step), 3);
      }
    }
  }
}

}  // namespace

Box stored_box(const ImageHeader& header, Box upright) {
  const bool turned = header.orientation >= 5;
  if (reverses_across(header.orientation)) {
    upright.left =
        static_cast<int>(turned ? header.height : header.width) - upright.left - upright.width;
  }
  if (reverses_down(header.orientation)) {
    upright.top =
        static_cast<int>(turned ? header.width : header.height) - upright.top - upright.height;
  }
  return turned ? Box{upright.top, upright.left, upright.height, upright.width} : upright;
}

void UprightOutput::write_turned(const Call& call, const DecodePlan& plan, Bytes stored) {
  const funnel_buffer format = plan.orientation >= 5 ? image_format(plan.width, plan.height)
                                                     : image_format(plan.height, plan.width);
  turn_upright(plan, stored, call.output(format).bytes().data());
}

CropView upright_view(const DecodePlan& plan, const std::uint8_t* stored) {
  const int orientation = plan.orientation;
  CropView view{stored, 3, static_cast<long long>(plan.row_bytes()), plan.width, plan.height};
  if (orientation >= 5) {
    std::swap(view.x_step, view.y_step);
    std::swap(view.width, view.height);
  }
  if (reverses_across(orientation)) {
    view.origin += (view.width - 1) * std::exchange(view.x_step, -view.x_step);
  }
  if (reverses_down(orientation)) {
    view.origin += (view.height - 1) * std::exchange(view.y_step, -view.y_step);
  }
  return view;
}

}  // namespace funnel::image
