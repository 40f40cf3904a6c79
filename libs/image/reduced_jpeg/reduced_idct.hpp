// The inverse DCT of only a block's lowest frequencies, which gives the block at a smaller size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/formats/byte_reader.hpp"
#include "image/instructions.hpp"

namespace funnel::image {

// Neighbouring blocks, one to a lane, so that vector code needs no shuffles.
struct alignas(64) BlockGroup {
  static constexpr std::size_t kLanes = 16;
  // The places from 64 up take the writes that BlockReader does not stop to prevent.
  static constexpr std::size_t kPlaces = 130;

  std::array<std::int16_t, kPlaces * kLanes> coefficients;  // by zigzag place, then by lane
};

class ReducedIdct {
 public:
  ReducedIdct() = default;
  // A block becomes width x height pixels: 1, 2, 4 or 8 each way.
  ReducedIdct(int width, int height, Bytes quantisation);

  [[nodiscard]] std::size_t last_place() const { return last_place_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t height() const { return height_; }

  // Writes the group's blocks side by side, and zeroes the coefficients that it used.
  void transform(BlockGroup& group, std::uint8_t* pixels, std::size_t stride,
                 Instructions instructions) const;

 private:
  std::size_t width_ = 0;
  std::size_t height_ = 0;
  std::size_t last_place_ = 0;
  std::array<float, 64> scales_{};  // by zigzag place
};

}  // namespace funnel::image
