// Pixels of any depth, as a file stores them.
#pragma once

#include <cstdint>
#include <vector>

#include "image/box.hpp"

namespace funnel::prepare {

// Numbers are in this machine's byte order. Codes, such as a palette's indexes, have no average.
enum class Sample : std::uint8_t { kCode, kByte, kWord, kFloat };

struct Raster {
  Raster(std::uint64_t columns, std::uint64_t rows, std::uint64_t bits,
         Sample kind = Sample::kCode);

  std::uint64_t width;
  std::uint64_t height;
  std::uint64_t pixel_bits;  // a pixel of less than a byte starts at its highest bit
  Sample sample;
  std::uint64_t row_bytes;
  std::vector<std::uint8_t> bytes;

  [[nodiscard]] image::Size size() const {
    return {static_cast<int>(width), static_cast<int>(height)};
  }
  [[nodiscard]] std::uint8_t* row(std::uint64_t y) { return &bytes[y * row_bytes]; }
  [[nodiscard]] const std::uint8_t* row(std::uint64_t y) const { return &bytes[y * row_bytes]; }
};

// The longer side is rounded down, as by torchvision's Resize. Nothing is enlarged.
image::Size with_shorter_side(image::Size size, int side);

// Which of the old pixels lies under the centre of a new one.
inline std::uint64_t pixel_under(std::uint64_t index, std::uint64_t old_count,
                                 std::uint64_t new_count) {
  return ((2 * index) + 1) * old_count / (2 * new_count);
}

Raster nearest_neighbours(const Raster& stored, image::Size size);

// With Pillow's bilinear filter, and each channel by itself. Not for codes.
Raster blended(const Raster& stored, image::Size size);

}  // namespace funnel::prepare
