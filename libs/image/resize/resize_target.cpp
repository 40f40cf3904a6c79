#include "image/resize/resize_target.hpp"

#include <cstring>
#include <type_traits>

namespace funnel::image {
namespace {

// The step is a constant in the usual layouts, which lets the compiler vectorise.
template <typename Step>
inline void spread_bytes(std::span<const std::uint8_t> rgb, Step step, std::uint8_t* __restrict red,
                         std::uint8_t* __restrict green, std::uint8_t* __restrict blue) {
  const auto pixels = static_cast<std::ptrdiff_t>(rgb.size() / 3);
  for (std::ptrdiff_t x = 0; x < pixels; ++x) {
    red[x * step] = rgb[3 * x];
    green[x * step] = rgb[3 * x + 1];
    blue[x * step] = rgb[3 * x + 2];
  }
}

template <typename Step>
inline void look_up(const std::uint8_t* levels, std::ptrdiff_t pixels, const float* table,
                    Step step, std::uint8_t* __restrict floats) {
#pragma GCC unroll 8
  for (std::ptrdiff_t x = 0; x < pixels; ++x) {
    std::memcpy(floats + x * step, table + levels[3 * x], sizeof(float));
  }
}

template <std::ptrdiff_t Step>
constexpr std::integral_constant<std::ptrdiff_t, Step> kConstantStep;

}  // namespace

void ResizeTarget::write_row(int y, std::span<const std::uint8_t> rgb,
                             Instructions instructions) const {
  if (is_packed()) {
    std::memcpy(row(y), rgb.data(), rgb.size());
    return;
  }
  const auto own = [&](std::ptrdiff_t channel) { return bgr ? 2 - channel : channel; };
  const auto start = [&](int channel) { return row(y) + own(channel) * channel_step; };
  if (table != nullptr) {
    const auto pixels = static_cast<std::ptrdiff_t>(rgb.size() / 3);
    for (int channel = 0; channel < 3; ++channel) {
      const float* floats = table + 256 * own(channel);
      if (pixel_step == sizeof(float)) {
        look_up(&rgb[channel], pixels, floats, kConstantStep<sizeof(float)>, start(channel));
      } else {
        look_up(&rgb[channel], pixels, floats, pixel_step, start(channel));
      }
    }
    return;
  }
  run_with(instructions, [&] {
    if (pixel_step == 1) {
      spread_bytes(rgb, kConstantStep<1>, start(0), start(1), start(2));
    } else if (pixel_step == 3 && channel_step == 1 && bgr) {
      spread_bytes(rgb, kConstantStep<3>, row(y) + 2, row(y) + 1, row(y));
    } else {
      spread_bytes(rgb, pixel_step, start(0), start(1), start(2));
    }
  });
}

}  // namespace funnel::image
