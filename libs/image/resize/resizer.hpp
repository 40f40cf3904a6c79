// Resizes packed RGB as Pillow or OpenCV does, without a library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "image/box.hpp"
#include "image/instructions.hpp"
#include "image/resize/filter_weights.hpp"
#include "image/resize/resize_target.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

// The steps, in order. Nothing outside the box counts.
struct Geometry {
  Box box;
  Size size;
  Box window{0, 0, size.width, size.height};  // the part of that size to keep
  Filter filter = Filter::kBilinear;
  bool mirrored = false;
  bool upside_down = false;
};

struct RgbRows {
  const std::uint8_t* first;
  std::size_t stride;

  [[nodiscard]] const std::uint8_t* row(std::size_t y) const { return first + y * stride; }
  [[nodiscard]] RgbRows from(const Box& box) const {
    return {row(box.top) + std::size_t{3} * box.left, stride};
  }
};

class Resizer {
 public:
  explicit Resizer(Instructions instructions = best_instructions()) : instructions_(instructions) {}

  void resize(RgbRows picture, const Geometry& geometry, const ResizeTarget& target) {
    resize(picture.from(prepare(geometry)), target);
  }

  // The same in two steps, for a decoder. The first gives the only pixels that the second reads.
  // With a reduction, those are whole blocks of the reduced JPEG.
  Box prepare(const Geometry& geometry, int reduction = 1);
  void resize(RgbRows region, const ResizeTarget& target);

  [[nodiscard]] const FilterWeights& across() const { return across_; }
  [[nodiscard]] const FilterWeights& down() const { return down_; }

 private:
  RgbRows resize_across(RgbRows region);

  Instructions instructions_;
  bool rounds_between_ = true;
  bool ties_to_even_ = false;
  FilterWeights across_;
  FilterWeights down_;
  Scratch<> half_done_;
  Scratch<> last_rows_;
  Scratch<> row_;
  Scratch<float> sums_;
};

}  // namespace funnel::image
