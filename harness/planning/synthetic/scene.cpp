#include "planning/synthetic/scene.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace funnel::synthetic {

namespace {

// Tuned so that the files are as large as real photographs; benchmarks/synthetic_cost.cpp checks.
constexpr int kMinBusyness = 145;
constexpr int kMaxBusyness = 420;

int floor_sqrt(int square) {
  int root = 0;
  for (int bit = 1 << 14; bit > 0; bit /= 2) {
    if ((root + bit) * (root + bit) <= square) {
      root += bit;
    }
  }
  return root;
}

std::uint8_t to_byte(int level) { return static_cast<std::uint8_t>(std::clamp(level, 0, 255)); }

}  // namespace

Scene::Scene(int width, int height, std::uint64_t seed) : width_(width), height_(height) {
  Random random(seed);
  const int busyness = random.uniform(kMinBusyness, kMaxBusyness);
  shapes_.resize(static_cast<std::size_t>(random.uniform(60, 200)));
  int depth = 0;
  for (Shape& shape : shapes_) {
    shape.outline = random_outline(random, depth++);
    shape.surface = random_surface(random, busyness);
  }
}

// Shapes get smaller towards the front, so that detail comes at every scale.
Scene::Outline Scene::random_outline(Random& random, int depth) const {
  Outline outline;
  outline.centre_x = random.uniform(0, width_ - 1);
  outline.centre_y = random.uniform(0, height_ - 1);
  outline.half_width = random.uniform(1, 1 + (8 * width_ / (16 + depth)));
  outline.half_height = random.uniform(1, 1 + (8 * height_ / (16 + depth)));
  outline.lean = random.uniform(-200, 200);
  outline.round = random.uniform(0, 2) != 0;
  return outline;
}

Scene::Surface Scene::random_surface(Random& random, int busyness) {
  Surface surface;
  surface.luma = random.uniform(45, 210);
  surface.blue = random.uniform(100, 150);
  surface.red = random.uniform(106, 156);
  surface.shading = random.uniform(-70, 70);
  surface.texture = static_cast<Texture>(random.uniform(0, static_cast<int>(Texture::gravel)));
  surface.contrast = random.uniform(busyness / 8, busyness);
  surface.tint = random.uniform(0, busyness / 2);
  surface.texture_x = random.uniform(0, kTextureMask);
  surface.texture_y = random.uniform(0, kTextureMask);
  return surface;
}

// For each pixel of the row, the index of the shape that shows there.
std::vector<std::uint8_t> Scene::front_shapes(int y) const {
  std::vector<std::uint8_t> front(static_cast<std::size_t>(width_));
  for (std::size_t index = 1; index < shapes_.size(); ++index) {
    const Outline& outline = shapes_[index].outline;
    const int down = y - outline.centre_y;
    if (std::abs(down) > outline.half_height) {
      continue;
    }
    int reach = outline.half_width;
    if (outline.round) {
      reach = reach * floor_sqrt((outline.half_height - down) * (outline.half_height + down)) /
              outline.half_height;
    }
    const int middle = outline.centre_x + (down * outline.lean / 256);
    std::fill(front.begin() + std::clamp(middle - reach, 0, width_),
              front.begin() + std::clamp(middle + reach, 0, width_),
              static_cast<std::uint8_t>(index));
  }
  return front;
}

void Scene::paint_run(const Surface& surface, int y, int begin, int end, std::uint8_t* row) const {
  const int luma = surface.luma + (surface.shading * (y - (height_ / 2)) / height_);
  const std::int8_t* detail = texture_row(surface.texture, y + surface.texture_y);
  const std::int8_t* colour = texture_row(Texture::blotches, y + surface.texture_x);
  std::uint8_t* pixel = row + (std::ptrdiff_t{3} * begin);
  for (int x = begin; x < end; ++x, pixel += 3) {
    const int relief = detail[(x + surface.texture_x) & kTextureMask] * surface.contrast / 256;
    const int stain = colour[(x + surface.texture_y) & kTextureMask] * surface.tint / 256;
    pixel[0] = to_byte(luma + relief);
    pixel[1] = to_byte(surface.blue + (stain / 2) - (relief / 8));
    pixel[2] = to_byte(surface.red - (stain / 2) + (relief / 8));
  }
}

void Scene::paint_row(int y, std::span<std::uint8_t> pixels) const {
  const std::vector<std::uint8_t> front = front_shapes(y);
  int begin = 0;
  for (int x = 1; x <= width_; ++x) {
    if (x == width_ || front[x] != front[begin]) {
      paint_run(shapes_[front[begin]].surface, y, begin, x, pixels.data());
      begin = x;
    }
  }
}

}  // namespace funnel::synthetic
