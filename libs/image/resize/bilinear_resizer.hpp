// Resizes packed RGB as Pillow's bilinear filter does, without a library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/instructions.hpp"
#include "image/resize/triangle_filter.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

struct Size {
  int width;
  int height;

  [[nodiscard]] std::size_t rgb_bytes() const { return std::size_t{3} * width * height; }
  bool operator==(const Size&) const = default;
};

struct ResizeSource {
  const std::uint8_t* rgb;
  Size size;
  std::size_t stride = std::size_t{3} * size.width;
  // A JPEG of 750 rows decodes at a quarter to 188, of which the picture covers 187.5.
  double covered_width = size.width;
  double covered_height = size.height;
  // Likewise, a crop may begin part of the way into the first column and row.
  double left = 0;
  double top = 0;
  bool mirrored = false;
};

class BilinearResizer {
 public:
  explicit BilinearResizer(bool antialias = true, Instructions instructions = best_instructions())
      : antialias_(antialias), instructions_(instructions) {}

  void resize(const ResizeSource& source, Size size, std::uint8_t* target);

 private:
  bool antialias_;
  [[maybe_unused]] Instructions instructions_;
  TriangleFilter across_;
  TriangleFilter down_;
  Scratch<> blended_;
};

}  // namespace funnel::image
