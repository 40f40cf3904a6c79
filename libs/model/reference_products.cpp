#include <cstdint>

#include "model/reference.hpp"

namespace funnel::model {

namespace {

// Sums products, and with each one its share of both gradients.
class Products {
 public:
  explicit Products(const Given& given)
      : solved{Values(given.dy.size()), Values(given.x.size()), Values(given.w.size())},
        given_(&given) {}

  void add(std::int64_t y, std::int64_t x, std::int64_t w) {
    solved.y[y] += given_->x[x] * given_->w[w];
    solved.dx[x] += given_->dy[y] * given_->w[w];
    solved.dw[w] += given_->dy[y] * given_->x[x];
  }

  Solved solved;

 private:
  const Given* given_;
};

}  // namespace

Solved solve(const ConvShape& shape, const Given& given) {
  Products products(given);
  const Extent output = shape.output();
  const std::int64_t depth = shape.channels / shape.groups;
  const std::int64_t taps = shape.kernel.height * shape.kernel.width;
  for (std::int64_t y = 0; y < std::ssize(given.dy); ++y) {
    const std::int64_t filter = y % shape.filters;
    const std::int64_t place = y / shape.filters;
    const std::int64_t image = place / (output.width * output.height);
    const std::int64_t top =
        (place / output.width % output.height * shape.stride.height) - shape.padding.height;
    const std::int64_t left = (place % output.width * shape.stride.width) - shape.padding.width;
    const std::int64_t first_channel = filter / (shape.filters / shape.groups) * depth;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t row = top + (tap / shape.kernel.width);
      const std::int64_t column = left + (tap % shape.kernel.width);
      if (row < 0 || row >= shape.input.height || column < 0 || column >= shape.input.width) {
        continue;
      }
      const std::int64_t pixel =
          (((image * shape.input.height) + row) * shape.input.width) + column;
      for (std::int64_t channel = 0; channel < depth; ++channel) {
        products.add(y, (pixel * shape.channels) + first_channel + channel,
                     (((filter * taps) + tap) * depth) + channel);
      }
    }
  }
  return products.solved;
}

Solved solve(const GemmShape& shape, const Given& given) {
  Products products(given);
  for (std::int64_t row = 0; row < shape.m; ++row) {
    for (std::int64_t column = 0; column < shape.n; ++column) {
      for (std::int64_t term = 0; term < shape.k; ++term) {
        products.add((row * shape.n) + column, (row * shape.k) + term, (term * shape.n) + column);
      }
    }
  }
  return products.solved;
}

}  // namespace funnel::model
