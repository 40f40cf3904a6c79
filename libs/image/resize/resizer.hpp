// Resizes packed RGB as Pillow or OpenCV does, without a library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "image/box.hpp"
#include "image/instructions.hpp"
#include "image/resize/filter_weights.hpp"
#include "image/resize/resize_kernels.hpp"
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
  // Pillow's filters round and clip between their two passes, so the order shows. This is that of
  // Pillow 13. Going down first is the quicker way to shrink.
  bool down_first = box.height - size.height >
                    std::max(std::int64_t{2} * (box.width - size.width), std::int64_t{0});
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
  [[nodiscard]] WeightedRows rows_for(RgbRows source, int y) const;
  [[nodiscard]] std::size_t region_row_bytes() const;
  RgbRows resize_across(RgbRows region);
  void resize_down_first(RgbRows region, const ResizeTarget& target);

  Instructions instructions_;
  bool rounds_between_ = true;
  bool down_first_ = false;
  bool ties_to_even_ = false;
  FilterWeights across_;
  FilterWeights down_;
  Scratch<> half_done_;
  Scratch<> band_;
  Scratch<> row_;
  Scratch<float> sums_;
};

}  // namespace funnel::image
