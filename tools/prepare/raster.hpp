// Pixels of any depth as a file stores them, which can be resized without knowing what they mean.
#pragma once

#include <cstdint>
#include <vector>

namespace funnel::prepare {

struct Raster {
  Raster(std::uint64_t columns, std::uint64_t rows, std::uint64_t bits);

  std::uint64_t width;
  std::uint64_t height;
  std::uint64_t pixel_bits;  // a pixel of less than a byte starts at its highest bit
  std::uint64_t row_bytes;
  std::vector<std::uint8_t> bytes;

  [[nodiscard]] std::uint8_t* row(std::uint64_t y) { return &bytes[y * row_bytes]; }
  [[nodiscard]] const std::uint8_t* row(std::uint64_t y) const { return &bytes[y * row_bytes]; }
  void copy_pixel(std::uint64_t x, std::uint64_t y, const Raster& from, std::uint64_t from_x,
                  std::uint64_t from_y);
};

// The size of an upright picture, and EXIF's number for how its pixels are stored.
struct Target {
  std::uint64_t width;
  std::uint64_t height;
  int orientation;
};

// Each pixel is the one under its centre.
Raster nearest_neighbours(const Raster& stored, const Target& target);

}  // namespace funnel::prepare
