#include "model/shapes.hpp"

#include <initializer_list>

#include "funnel/cpp/context.hpp"

namespace funnel::model {

namespace {

std::int64_t product(std::initializer_list<std::int64_t> factors) {
  constexpr std::int64_t kMost = std::int64_t{1} << 46;
  std::int64_t total = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(total, factor, &total) || total > kMost) {
      throw BadInput("these sizes give a tensor of over 70 trillion numbers");
    }
  }
  return total;
}

double flops_of(std::int64_t outputs, std::int64_t terms) {
  return 2 * static_cast<double>(outputs) * static_cast<double>(terms);
}

Sizes sizes(const ConvShape& conv) {
  const Extent output = conv.output();
  const std::int64_t y = product({conv.batch, output.height, output.width, conv.filters});
  const std::int64_t terms =
      product({conv.kernel.height, conv.kernel.width, conv.channels / conv.groups});
  return {product({conv.batch, conv.input.height, conv.input.width, conv.channels}), y,
          product({conv.filters, terms}), terms, flops_of(y, terms)};
}

Sizes sizes(const GemmShape& gemm) {
  const std::int64_t y = product({gemm.m, gemm.n});
  return {product({gemm.m, gemm.k}), y, product({gemm.k, gemm.n}), gemm.k, flops_of(y, gemm.k)};
}

Sizes sizes(const RnnShape& rnn) {
  const std::int64_t y = product({rnn.steps, rnn.batch, rnn.hidden});
  const std::int64_t terms = rnn.input_size + (((2 * rnn.layers) - 1) * rnn.hidden);
  return {product({rnn.steps, rnn.batch, rnn.input_size}), y,
          product({rnn.gates(), rnn.hidden, terms + (2 * rnn.layers)}), rnn.input_size + rnn.hidden,
          flops_of(y, rnn.gates() * terms)};
}

}  // namespace

Extent ConvShape::output() const {
  return {((input.height + (2 * padding.height) - kernel.height) / stride.height) + 1,
          ((input.width + (2 * padding.width) - kernel.width) / stride.width) + 1};
}

std::int64_t RnnShape::gates() const {
  if (cell == Cell::plain) {
    return 1;
  }
  return cell == Cell::lstm ? 4 : 3;
}

RnnWeights RnnShape::weights_of(std::int64_t layer) const {
  const std::int64_t rows = gates() * hidden;
  RnnWeights at;
  at.input = layer == 0 ? 0 : weights_of(layer - 1).end;
  at.recurrent = at.input + (rows * inputs_of(layer));
  at.input_bias = at.recurrent + (rows * hidden);
  at.recurrent_bias = at.input_bias + rows;
  at.end = at.recurrent_bias + rows;
  return at;
}

Sizes sizes_of(const Shape& shape) {
  return std::visit([](const auto& one) { return sizes(one); }, shape);
}

}  // namespace funnel::model
