// Overlapping shapes with shaded, textured surfaces: the edges, smooth regions and fine detail that
// make up a photograph's cost. Integer arithmetic only, so every machine paints the same pixels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "planning/synthetic/random.hpp"
#include "planning/synthetic/texture.hpp"

namespace funnel::synthetic {

class Scene {
 public:
  Scene(int width, int height, std::uint64_t seed);

  // Fills in Y, Cb and Cr for each pixel. Going by rows, a huge picture needs little memory.
  void paint_row(int y, std::span<std::uint8_t> pixels) const;

 private:
  struct Outline {
    int centre_x = 0;
    int centre_y = 0;
    int half_width = 0;
    int half_height = 0;
    int lean = 0;  // pixels sideways per 256 rows
    bool round = false;
  };
  struct Surface {
    int luma = 0;
    int blue = 0;
    int red = 0;
    int shading = 0;  // the change in luma over the picture's height
    Texture texture = Texture::clouds;
    int contrast = 0;  // of the texture, in 1/256
    int tint = 0;      // how far the colour varies, in 1/256
    int texture_x = 0;
    int texture_y = 0;
  };
  struct Shape {
    Outline outline;
    Surface surface;
  };

  Outline random_outline(Random& random, int depth) const;
  static Surface random_surface(Random& random, int busyness);
  [[nodiscard]] std::vector<std::uint8_t> front_shapes(int y) const;
  void paint_run(const Surface& surface, int y, int begin, int end, std::uint8_t* row) const;

  int width_;
  int height_;
  std::vector<Shape> shapes_;  // from back to front; the first fills the picture
};

}  // namespace funnel::synthetic
