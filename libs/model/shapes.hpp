// The problems that a back end solves. Each maps x to y, and in training dy to dx and dw. Every
// back end takes them in the packed, row-major layouts given here.
#pragma once

#include <cstdint>
#include <variant>

namespace funnel::model {

struct Extent {
  std::int64_t height = 1;
  std::int64_t width = 1;
  bool operator==(const Extent&) const = default;
};

// Cross-correlation, without a bias.
// x [batch, height, width, channels], y likewise, w [filters, height, width, channels / groups].
struct ConvShape {
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  Extent input;
  Extent kernel;
  Extent stride;
  Extent padding{0, 0};
  std::int64_t groups = 1;

  [[nodiscard]] Extent output() const;
  bool operator==(const ConvShape&) const = default;
};

// y [m, n] = x [m, k] · w [k, n].
struct GemmShape {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  bool operator==(const GemmShape&) const = default;
};

enum class Cell : std::uint8_t { plain, lstm, gru };

// Where a layer's weights start: [gates × hidden, inputs], [gates × hidden, hidden], and a bias for
// each. The gates are PyTorch's and cuDNN's: input, forget, candidate, output for an LSTM, and
// reset, update, candidate for a GRU.
struct RnnWeights {
  std::int64_t input = 0;
  std::int64_t recurrent = 0;
  std::int64_t input_bias = 0;
  std::int64_t recurrent_bias = 0;
  std::int64_t end = 0;
};

// From a zero state. x [steps, batch, input_size], y [steps, batch, hidden].
struct RnnShape {
  Cell cell = Cell::lstm;
  std::int64_t batch = 1;
  std::int64_t steps = 1;
  std::int64_t input_size = 1;
  std::int64_t hidden = 1;
  std::int64_t layers = 1;
  bool fused = true;

  [[nodiscard]] std::int64_t gates() const;
  [[nodiscard]] std::int64_t inputs_of(std::int64_t layer) const {
    return layer == 0 ? input_size : hidden;
  }
  [[nodiscard]] RnnWeights weights_of(std::int64_t layer) const;
  [[nodiscard]] std::int64_t steps_per_call() const { return fused ? steps : 1; }
  [[nodiscard]] std::int64_t calls() const { return fused ? 1 : steps; }
  bool operator==(const RnnShape&) const = default;
};

using Shape = std::variant<ConvShape, GemmShape, RnnShape>;

// In elements.
struct Sizes {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t w = 0;
  // The terms in one element of y.
  std::int64_t fan_in = 1;
  // Of the forward pass's multiplications and additions.
  double flops = 0;
};

// Throws BadInput for a shape too large to count.
Sizes sizes_of(const Shape& shape);

}  // namespace funnel::model
