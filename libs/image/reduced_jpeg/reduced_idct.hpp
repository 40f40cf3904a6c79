// The inverse DCT. At full size it gives the very bytes of libjpeg's default one. With only a
// block's lowest frequencies, it gives the block at a smaller size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/formats/byte_reader.hpp"
#include "image/instructions.hpp"
#include "image/reduced_jpeg/block_group.hpp"

namespace funnel::image {

class ReducedIdct {
 public:
  ReducedIdct() = default;
  // A block becomes width x height pixels: 1, 2, 4 or 8 each way.
  ReducedIdct(int width, int height, Bytes quantisation);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t height() const { return height_; }

  // Writes the group's blocks side by side, and zeroes its coefficients. False if they are larger
  // than any picture's: libjpeg's own versions differ on those.
  bool transform(BlockGroup& group, std::uint8_t* pixels, std::size_t stride,
                 Instructions instructions) const;

 private:
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  std::array<std::int16_t, 64> steps_{};  // by zigzag place
};

}  // namespace funnel::image
