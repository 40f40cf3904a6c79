// Where a resized picture goes, and in what form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/instructions.hpp"

namespace funnel::image {

// Steps are in bytes, and may be negative.
struct ResizeTarget {
  static ResizeTarget packed(std::uint8_t* rgb, std::ptrdiff_t width) { return {rgb, 3 * width}; }

  std::uint8_t* first = nullptr;
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t pixel_step = 3;
  std::ptrdiff_t channel_step = 1;
  // The float that each of 256 levels becomes, for each of the target's channels. Null for bytes.
  const float* table = nullptr;
  bool bgr = false;

  [[nodiscard]] bool is_packed() const {
    return pixel_step == 3 && channel_step == 1 && table == nullptr && !bgr;
  }
  [[nodiscard]] std::uint8_t* row(int y) const { return first + y * row_step; }

  void write_row(int y, std::span<const std::uint8_t> rgb, Instructions instructions) const;
};

}  // namespace funnel::image
