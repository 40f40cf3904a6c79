#include "image/formats/upright_output.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace funnel::image {
namespace {

// One direction of the upright picture: its pixels, and the stored bytes from one to the next.
struct Axis {
  std::ptrdiff_t length;
  std::ptrdiff_t step;
};

// Turning reads down columns; narrow bands keep the rows that it touches in the cache.
constexpr std::ptrdiff_t kBandPixels = 64;

}  // namespace

void UprightOutput::write_turned(const Call& call, const DecodePlan& plan, Bytes stored) {
  const funnel_buffer format = plan.orientation >= 5 ? image_format(plan.width, plan.height)
                                                     : image_format(plan.height, plan.width);
  turn_upright(plan, stored, call.output(format).bytes().data());
}

void turn_upright(const DecodePlan& plan, Bytes stored, std::uint8_t* upright) {
  const int orientation = plan.orientation;
  Axis across{plan.width, 3};
  Axis down{plan.height, static_cast<std::ptrdiff_t>(plan.row_bytes())};
  const std::uint8_t* origin = stored.data();
  const auto reverse = [&origin](Axis& axis) {
    origin += (axis.length - 1) * axis.step;
    axis.step = -axis.step;
  };
  if (orientation >= 5) {
    std::swap(across, down);
  }
  if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
    reverse(across);
  }
  if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
    reverse(down);
  }

  for (std::ptrdiff_t band = 0; band < across.length; band += kBandPixels) {
    const std::ptrdiff_t band_end = std::min(band + kBandPixels, across.length);
    for (std::ptrdiff_t y = 0; y < down.length; ++y) {
      for (std::ptrdiff_t x = band; x < band_end; ++x) {
        std::memcpy(upright + (y * across.length + x) * 3,
                    origin + (y * down.step + x * across.step), 3);
      }
    }
  }
}

}  // namespace funnel::image
