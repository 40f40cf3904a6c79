#pragma once

#include <cstddef>

namespace funnel::image {

struct Size {
  int width;
  int height;

  [[nodiscard]] std::size_t rgb_bytes() const { return std::size_t{3} * width * height; }
  bool operator==(const Size&) const = default;
};

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] bool lies_within(Size size) const {
    return left >= 0 && top >= 0 && width > 0 && height > 0 && width <= size.width - left &&
           height <= size.height - top;
  }
};

struct Crop {
  Box box;
  bool flipped = false;  // left to right
};

}  // namespace funnel::image
