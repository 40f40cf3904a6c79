#include "planning/synthetic/texture.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "planning/synthetic/random.hpp"

namespace funnel::synthetic {

namespace {

constexpr std::size_t kTextures = 4;
constexpr int kTexels = kTextureSide * kTextureSide;

struct Octave {
  int cell;  // texels between two random values
  std::array<int, kTextures> amplitude;
};

constexpr std::array<Octave, 7> kOctaves{{{64, {60, 40, 30, 20}},
                                          {32, {36, 36, 30, 20}},
                                          {16, {14, 32, 30, 24}},
                                          {8, {5, 26, 30, 26}},
                                          {4, {2, 14, 28, 28}},
                                          {2, {1, 4, 18, 26}},
                                          {1, {0, 1, 4, 12}}}};

// Adds random values on a grid, interpolated in between, in 1/256 of a level.
void add_octave(std::vector<int>& sums, int cell, int amplitude, Random& random) {
  const int cells = kTextureSide / cell;
  std::vector<int> grid(static_cast<std::size_t>(cells) * cells);
  for (int& value : grid) {
    value = random.uniform(-256 * amplitude, 256 * amplitude);
  }
  const auto at = [&](int column, int row) {
    return grid[((row & (cells - 1)) * cells) + (column & (cells - 1))];
  };
  for (int y = 0; y < kTextureSide; ++y) {
    const int row = y / cell;
    const int down = y % cell;
    for (int column = 0; column < cells; ++column) {
      const int left = (at(column, row) * (cell - down)) + (at(column, row + 1) * down);
      const int right = (at(column + 1, row) * (cell - down)) + (at(column + 1, row + 1) * down);
      for (int across = 0; across < cell; ++across) {
        sums[(y * kTextureSide) + (column * cell) + across] +=
            ((left * (cell - across)) + (right * across)) / (cell * cell);
      }
    }
  }
}

std::vector<std::int8_t> make_textures() {
  std::vector<std::int8_t> texels;
  texels.reserve(kTextures * kTexels);
  Random random(0);
  for (std::size_t texture = 0; texture < kTextures; ++texture) {
    std::vector<int> sums(kTexels);
    for (const Octave& octave : kOctaves) {
      add_octave(sums, octave.cell, octave.amplitude[texture], random);
    }
    for (const int sum : sums) {
      texels.push_back(static_cast<std::int8_t>(std::clamp(sum / 256, -127, 127)));
    }
  }
  return texels;
}

}  // namespace

const std::int8_t* texture_row(Texture texture, int y) {
  static const std::vector<std::int8_t> texels = make_textures();
  const int start = (static_cast<int>(texture) * kTexels) + ((y & kTextureMask) * kTextureSide);
  return &texels[start];
}

}  // namespace funnel::synthetic
