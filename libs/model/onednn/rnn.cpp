// oneDNN stacks only layers whose input is as wide as their state, so each layer is a primitive.
#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>

#include "model/onednn/primitive_factory.hpp"

namespace funnel::onednn {

namespace {

using namespace model;

// oneDNN puts a GRU's update gate before its reset gate. The swap is its own inverse.
std::vector<float> regated(Weights values, Cell cell, std::int64_t per_gate) {
  std::vector<float> result(values.begin(), values.end());
  if (cell == Cell::gru) {
    std::swap_ranges(result.begin(), result.begin() + per_gate, result.begin() + per_gate);
  }
  return result;
}

// oneDNN has one bias per gate, but keeps apart the one that a GRU's reset gate multiplies.
std::vector<float> merged_biases(Weights biases, const RnnShape& rnn) {
  const std::int64_t rows = rnn.gates() * rnn.hidden;
  const std::int64_t merged = rnn.cell == Cell::gru ? 2 * rnn.hidden : rows;
  std::vector<float> result(biases.begin(), biases.begin() + rows);
  std::transform(result.begin(), result.begin() + merged, biases.begin() + rows, result.begin(),
                 std::plus{});
  result.insert(result.end(), biases.begin() + rows + merged, biases.end());
  return regated(result, rnn.cell, rnn.hidden);
}

struct Layouts {
  Desc x;
  Desc y;
  Desc state;
  Desc w_input;
  Desc w_recurrent;
  Desc bias;
};

// The forward pass and, in training, the backward one. `before` is what precedes the direction.
template <typename Forward, typename Backward, bool HasCell, typename... Before>
std::pair<Pass, Pass> passes(const PrimitiveFactory& factory, const Layouts& is, bool training,
                             Before... before) {
  const auto tensors = [&is] {
    if constexpr (HasCell) {
      return std::tuple(is.x, is.state, is.state, is.w_input, is.w_recurrent, is.bias, is.y,
                        is.state, is.state);
    } else {
      return std::tuple(is.x, is.state, is.w_input, is.w_recurrent, is.bias, is.y, is.state);
    }
  }();
  return std::apply(
      [&](const auto&... tensor) {
        using Kind = dnnl::prop_kind;
        constexpr auto kOnward = dnnl::rnn_direction::unidirectional_left2right;
        const auto described =
            factory.forward<Forward>(training ? Kind::forward_training : Kind::forward_inference,
                                     before..., kOnward, tensor...);
        return std::pair(factory.pass<Forward>(described),
                         training ? factory.backward<Backward>(described, Kind::backward, before...,
                                                               kOnward, tensor..., tensor...)
                                  : Pass());
      },
      tensors);
}

std::pair<Pass, Pass> passes_of(const PrimitiveFactory& factory, Cell cell, const Layouts& is,
                                bool training) {
  if (cell == Cell::lstm) {
    return passes<dnnl::lstm_forward, dnnl::lstm_backward, true>(factory, is, training);
  }
  if (cell == Cell::gru) {
    return passes<dnnl::lbr_gru_forward, dnnl::lbr_gru_backward, false>(factory, is, training);
  }
  return passes<dnnl::vanilla_rnn_forward, dnnl::vanilla_rnn_backward, false>(
      factory, is, training, dnnl::algorithm::eltwise_tanh);
}

// One of the stacked layers.
class StackedLayer {
 public:
  StackedLayer(const PrimitiveFactory& factory, const RnnShape& rnn, std::int64_t layer,
               Weights weights, bool training)
      : factory_(&factory), rnn_(rnn), inputs_(rnn.inputs_of(layer)) {
    const Layouts is{
        floats({rnn.steps_per_call(), rnn.batch, inputs_}, Tag::tnc),
        floats({rnn.steps_per_call(), rnn.batch, rnn.hidden}, Tag::tnc),
        floats({1, 1, rnn.batch, rnn.hidden}, Tag::ldnc),
        matrix(inputs_, Tag::any),
        matrix(rnn.hidden, Tag::any),
        floats({1, 1, rnn.cell == Cell::gru ? 4 : rnn.gates(), rnn.hidden}, Tag::ldgo)};
    std::tie(forward_, backward_) = passes_of(factory, rnn.cell, is, training);
    x_bytes_ = is.x.get_size();
    y_bytes_ = is.y.get_size();
    state_bytes_ = is.state.get_size();
    states_ = factory.zeros(2 * (rnn.calls() + 1) * state_bytes_);
    load(forward_, rnn.weights_of(layer), weights);
    if (training) {
      load(backward_, rnn.weights_of(layer), weights);
      state_gradients_ = factory.zeros(4 * state_bytes_);
      for (std::int64_t call = 0; call < rnn.calls(); ++call) {
        workspaces_.push_back(factory.zeros(forward_.layout(DNNL_ARG_WORKSPACE).get_size()));
      }
      for (const int argument :
           {DNNL_ARG_DIFF_WEIGHTS_LAYER, DNNL_ARG_DIFF_WEIGHTS_ITER, DNNL_ARG_DIFF_BIAS}) {
        gradients_[argument] = factory.zeros(backward_.layout(argument).get_size());
        backward_.with(argument, gradients_[argument].get());
      }
    }
  }

  void forward(const Operands& operands) {
    for (std::int64_t call = 0; call < rnn_.calls(); ++call) {
      at(forward_, call, operands).run();
    }
  }

  void backward(const Operands& operands) {
    // oneDNN adds to them.
    for (const auto& [argument, memory] : gradients_) {
      std::memset(memory.get(), 0, backward_.layout(argument).get_size());
    }
    std::byte* later = state_gradients_.get();
    std::byte* earlier = later + (2 * state_bytes_);
    std::memset(later, 0, 2 * state_bytes_);
    for (std::int64_t call = rnn_.calls(); call-- > 0; std::swap(later, earlier)) {
      state(backward_, DNNL_ARG_DIFF_DST_ITER, DNNL_ARG_DIFF_DST_ITER_C, later);
      state(backward_, DNNL_ARG_DIFF_SRC_ITER, DNNL_ARG_DIFF_SRC_ITER_C, earlier);
      at(backward_, call, operands)
          .with(DNNL_ARG_DIFF_DST_LAYER, operands.dy + (call * y_bytes_))
          .with(DNNL_ARG_DIFF_SRC_LAYER, operands.dx + (call * x_bytes_))
          .run();
    }
  }

  void append_gradients(std::vector<float>& all) const {
    const auto read = [this](int argument, const Desc& plain, std::int64_t width) {
      return regated(
          factory_->plainly(gradients_.at(argument).get(), backward_.layout(argument), plain),
          rnn_.cell, rnn_.hidden * width);
    };
    const auto append = [&all](Weights values) {
      all.insert(all.end(), values.begin(), values.end());
    };
    append(read(DNNL_ARG_DIFF_WEIGHTS_LAYER, matrix(inputs_, Tag::ldgoi), inputs_));
    append(read(DNNL_ARG_DIFF_WEIGHTS_ITER, matrix(rnn_.hidden, Tag::ldgoi), rnn_.hidden));
    const std::vector<float> bias =
        read(DNNL_ARG_DIFF_BIAS, backward_.layout(DNNL_ARG_DIFF_BIAS), 1);
    append(Weights(bias).first(rnn_.gates() * rnn_.hidden));
    append(Weights(bias).first((rnn_.gates() - 1) * rnn_.hidden));
    append(Weights(bias).last(rnn_.hidden));
  }

  [[nodiscard]] std::vector<std::string> algorithms() const {
    return algorithms_of({&forward_, &backward_});
  }

 private:
  [[nodiscard]] Desc matrix(std::int64_t width, Tag layout) const {
    return floats({1, 1, width, rnn_.gates(), rnn_.hidden}, layout);
  }

  void load(Pass& pass, const RnnWeights& from, Weights weights) {
    const auto give = [&](int argument, Weights values, const Desc& plain) {
      pass.with(
          argument,
          weights_.emplace_back(factory_->arranged(values, plain, pass.layout(argument))).get());
    };
    const auto part = [&](std::int64_t start, std::int64_t width) {
      const std::int64_t per_gate = rnn_.hidden * width;
      return regated(weights.subspan(start, rnn_.gates() * per_gate), rnn_.cell, per_gate);
    };
    give(DNNL_ARG_WEIGHTS_LAYER, part(from.input, inputs_), matrix(inputs_, Tag::ldgoi));
    give(DNNL_ARG_WEIGHTS_ITER, part(from.recurrent, rnn_.hidden), matrix(rnn_.hidden, Tag::ldgoi));
    give(DNNL_ARG_BIAS,
         merged_biases(weights.subspan(from.input_bias, from.end - from.input_bias), rnn_),
         pass.layout(DNNL_ARG_BIAS));
  }

  // A state is h, and then an LSTM's c.
  void state(Pass& pass, int h, int c, const std::byte* data) const {
    pass.with(h, data);
    if (rnn_.cell == Cell::lstm) {
      pass.with(c, data + state_bytes_);
    }
  }

  Pass& at(Pass& pass, std::int64_t call, const Operands& operands) const {
    const std::byte* before = states_.get() + (2 * call * state_bytes_);
    state(pass, DNNL_ARG_SRC_ITER, DNNL_ARG_SRC_ITER_C, before);
    state(pass, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C, before + (2 * state_bytes_));
    if (backward_) {
      pass.with(DNNL_ARG_WORKSPACE, workspaces_[call].get());
    }
    return pass.with(DNNL_ARG_SRC_LAYER, operands.x + (call * x_bytes_))
        .with(DNNL_ARG_DST_LAYER, operands.y + (call * y_bytes_));
  }

  const PrimitiveFactory* factory_;
  RnnShape rnn_;
  std::int64_t inputs_;
  // For one call.
  std::size_t x_bytes_ = 0;
  std::size_t y_bytes_ = 0;
  std::size_t state_bytes_ = 0;
  Pass forward_;
  Pass backward_;
  std::vector<Memory> weights_;
  std::unordered_map<int, Memory> gradients_;
  std::vector<Memory> workspaces_;
  Memory states_;
  Memory state_gradients_;
};

class Rnn : public Layer {
 public:
  Rnn(const PrimitiveFactory& factory, const RnnShape& rnn, Weights weights, bool training) {
    const std::size_t bytes = sizes_of(rnn).y * sizeof(float);
    for (std::int64_t layer = 0; layer < rnn.layers; ++layer) {
      stack_.emplace_back(factory, rnn, layer, weights, training);
      if (layer > 0) {
        between_.push_back({factory.zeros(bytes), training ? factory.zeros(bytes) : nullptr});
      }
    }
  }

  void run(const Operands& operands) override {
    for (std::size_t layer = 0; layer < stack_.size(); ++layer) {
      stack_[layer].forward(operands_of(layer, operands));
    }
    for (std::size_t layer = stack_.size(); operands.dy != nullptr && layer-- > 0;) {
      stack_[layer].backward(operands_of(layer, operands));
    }
  }

  std::vector<float> weight_gradients() override {
    std::vector<float> all;
    for (const StackedLayer& stacked : stack_) {
      stacked.append_gradients(all);
    }
    return all;
  }
  [[nodiscard]] std::vector<std::string> algorithms() const override {
    return stack_.front().algorithms();
  }

 private:
  struct Between {
    Memory values;
    Memory gradients;
  };

  [[nodiscard]] Operands operands_of(std::size_t layer, Operands operands) const {
    if (layer > 0) {
      operands.x = between_[layer - 1].values.get();
      operands.dx = between_[layer - 1].gradients.get();
    }
    if (layer < between_.size()) {
      operands.y = between_[layer].values.get();
      operands.dy = between_[layer].gradients.get();
    }
    return operands;
  }

  std::deque<StackedLayer> stack_;
  std::vector<Between> between_;
};

}  // namespace

std::unique_ptr<Layer> layer_of(const PrimitiveFactory& factory, const RnnShape& shape,
                                Weights weights, const Operands& operands) {
  return std::make_unique<Rnn>(factory, shape, weights, operands.dy != nullptr);
}

}  // namespace funnel::onednn
