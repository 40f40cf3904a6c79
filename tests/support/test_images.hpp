// Pictures for the image stages' tests, and ways to compare them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "support/stage_fixture.hpp"

namespace funnel::test {

using Rgb = std::array<int, 3>;
using Shape = std::vector<std::int64_t>;

inline int height_of(const Data& image) { return static_cast<int>(image.format.shape[0]); }
inline int width_of(const Data& image) { return static_cast<int>(image.format.shape[1]); }

inline Rgb pixel(const Data& image, int y, int x) {
  const std::size_t start = (static_cast<std::size_t>(y) * width_of(image) + x) * 3;
  return {image.bytes.at(start), image.bytes.at(start + 1), image.bytes.at(start + 2)};
}

// colour_at(y, x) gives an Rgb.
template <typename ColourAt>
Data paint(int height, int width, ColourAt colour_at) {
  std::vector<std::uint8_t> rgb;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Rgb colour = colour_at(y, x);
      rgb.insert(rgb.end(), colour.begin(), colour.end());
    }
  }
  return Data::image(height, width, std::move(rgb));
}

inline Data flat_image(int height, int width, Rgb colour) {
  return paint(height, width, [&](int, int) { return colour; });
}

// Shows any pixel that is misplaced or left out.
inline Data noise_image(int height, int width) {
  std::mt19937 random(1);
  const auto next = [&] { return static_cast<int>(random() % 256); };
  return paint(height, width, [&](int, int) { return Rgb{next(), next(), next()}; });
}

// Survives lossy compression, and has no symmetry.
inline Data gradient_image(int height, int width) {
  return paint(height, width,
               [&](int y, int x) { return Rgb{40 + 160 * x / width, 60 + 120 * y / height, 90}; });
}

// The largest difference in any channel of any pixel; huge if the shapes differ.
inline int largest_difference(const Data& one, const Data& other) {
  if (one.shape() != other.shape() || one.bytes.empty()) {
    return std::numeric_limits<int>::max();
  }
  int largest = 0;
  for (std::size_t i = 0; i < one.bytes.size(); ++i) {
    largest = std::max(largest, std::abs(one.bytes[i] - other.bytes[i]));
  }
  return largest;
}

inline Data region(const Data& image, int top, int left, int height, int width) {
  return paint(height, width, [&](int y, int x) { return pixel(image, top + y, left + x); });
}

inline Data mirrored(const Data& image) {
  return paint(height_of(image), width_of(image),
               [&](int y, int x) { return pixel(image, y, width_of(image) - 1 - x); });
}

// How much input pixel `from` adds to output pixel `to` along one side.
inline double resize_weight(int from, int from_count, int to, int to_count, bool antialias) {
  const double scale = static_cast<double>(from_count) / to_count;
  if (antialias && scale > 1) {
    const double overlap =
        std::min(from + 1.0, (to + 1) * scale) - std::max<double>(from, to * scale);
    return std::max(overlap, 0.0) / scale;
  }
  const double centre = std::clamp((to + 0.5) * scale - 0.5, 0.0, from_count - 1.0);
  return std::max(1 - std::abs(from - centre), 0.0);
}

// The resize stage's definition, in double precision.
inline Data reference_resize(const Data& image, int side, bool antialias = true) {
  const int height = height_of(image);
  const int width = width_of(image);
  return paint(side, side, [&](int y, int x) {
    std::array<double, 3> sum{};
    for (int row = 0; row < height; ++row) {
      const double row_weight = resize_weight(row, height, y, side, antialias);
      for (int column = 0; row_weight > 0 && column < width; ++column) {
        const double weight = row_weight * resize_weight(column, width, x, side, antialias);
        const Rgb colour = pixel(image, row, column);
        sum = {sum[0] + weight * colour[0], sum[1] + weight * colour[1],
               sum[2] + weight * colour[2]};
      }
    }
    const auto rounded = [](double value) { return static_cast<int>(std::lround(value)); };
    return Rgb{rounded(sum[0]), rounded(sum[1]), rounded(sum[2])};
  });
}

}  // namespace funnel::test
