#include "prepare/raster.hpp"

#include <algorithm>
#include <utility>

#include "funnel/cpp/context.hpp"

namespace funnel::prepare {

Raster::Raster(std::uint64_t columns, std::uint64_t rows, std::uint64_t bits)
    : width(columns), height(rows), pixel_bits(bits), row_bytes(((columns * bits) + 7) / 8) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 31U;
  if (row_bytes == 0 || rows == 0 || rows > kMostBytes / row_bytes) {
    throw Skip("as a mask, its pixels would take nothing, or over 2 GB");
  }
  bytes.resize(row_bytes * rows);
}

void Raster::copy_pixel(std::uint64_t x, std::uint64_t y, const Raster& from, std::uint64_t from_x,
                        std::uint64_t from_y) {
  if (pixel_bits % 8 == 0) {
    std::copy_n(from.row(from_y) + (from_x * pixel_bits / 8), pixel_bits / 8,
                row(y) + (x * pixel_bits / 8));
    return;
  }
  for (std::uint64_t bit = 0; bit < pixel_bits; ++bit) {
    const std::uint64_t source = (from_x * pixel_bits) + bit;
    const std::uint64_t target = (x * pixel_bits) + bit;
    const unsigned value = (from.row(from_y)[source / 8] >> (7 - (source % 8))) & 1U;
    row(y)[target / 8] |= value << (7 - (target % 8));
  }
}

Raster nearest_neighbours(const Raster& stored, const Target& target) {
  const int way = target.orientation;
  const bool transposed = way >= 5;
  const bool mirrors_x = way == 2 || way == 3 || way == 7 || way == 8;
  const bool mirrors_y = way == 3 || way == 4 || way == 6 || way == 7;
  const std::uint64_t upright_width = transposed ? stored.height : stored.width;
  const std::uint64_t upright_height = transposed ? stored.width : stored.height;
  Raster result(target.width, target.height, stored.pixel_bits);
  for (std::uint64_t y = 0; y < target.height; ++y) {
    for (std::uint64_t x = 0; x < target.width; ++x) {
      std::uint64_t from_x = ((2 * x) + 1) * upright_width / (2 * target.width);
      std::uint64_t from_y = ((2 * y) + 1) * upright_height / (2 * target.height);
      if (transposed) {
        std::swap(from_x, from_y);
      }
      result.copy_pixel(x, y, stored, mirrors_x ? stored.width - 1 - from_x : from_x,
                        mirrors_y ? stored.height - 1 - from_y : from_y);
    }
  }
  return result;
}

}  // namespace funnel::prepare
