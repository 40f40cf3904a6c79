// Only the forward equations are written down. The gradients follow from a record of the
// operations, so they cannot share a slip in the algebra with a back end.
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "model/reference.hpp"

namespace funnel::model {

namespace {

// A number on the tape.
using Var = std::int64_t;
using Vars = std::vector<Var>;

class Tape {
 public:
  Var constant(double value) { return push(value, {}, {0, 0}); }
  Var add(Var a, Var b) { return push(value(a) + value(b), {a, b}, {1, 1}); }
  Var subtract(Var a, Var b) { return push(value(a) - value(b), {a, b}, {1, -1}); }
  Var multiply(Var a, Var b) { return push(value(a) * value(b), {a, b}, {value(b), value(a)}); }
  Var tanh(Var a) {
    const double result = std::tanh(value(a));
    return push(result, {a, a}, {1 - (result * result), 0});
  }
  Var sigmoid(Var a) {
    const double result = 1 / (1 + std::exp(-value(a)));
    return push(result, {a, a}, {result * (1 - result), 0});
  }
  Vars constants(const Values& values) {
    Vars vars;
    for (const double one : values) {
      vars.push_back(constant(one));
    }
    return vars;
  }

  [[nodiscard]] double value(Var var) const { return nodes_[var].value; }

  // For every number, the gradient of the sum of outputs × seeds.
  [[nodiscard]] Values gradients(const Vars& outputs, const Values& seeds) const {
    Values gradient(nodes_.size());
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      gradient[outputs[index]] += seeds[index];
    }
    for (std::size_t index = nodes_.size(); index-- > 0;) {
      for (std::size_t side = 0; side < 2; ++side) {
        gradient[nodes_[index].from[side]] += gradient[index] * nodes_[index].slopes[side];
      }
    }
    return gradient;
  }

 private:
  struct Node {
    double value;
    std::array<Var, 2> from;
    std::array<double, 2> slopes;
  };

  Var push(double value, std::array<Var, 2> from, std::array<double, 2> slopes) {
    nodes_.push_back({value, from, slopes});
    return std::ssize(nodes_) - 1;
  }

  std::vector<Node> nodes_;
};

struct State {
  Vars h;
  Vars c;
};

Vars affine(Tape& tape, const Var* matrix, std::span<const Var> bias, std::span<const Var> vector) {
  Vars sums(bias.begin(), bias.end());
  for (Var& sum : sums) {
    for (const Var element : vector) {
      sum = tape.add(sum, tape.multiply(*matrix++, element));
    }
  }
  return sums;
}

void advance(Tape& tape, Cell cell, const Vars& from_x, const Vars& from_h, State& state) {
  const std::size_t hidden = state.h.size();
  for (std::size_t unit = 0; unit < hidden; ++unit) {
    const auto gate = [&](std::size_t index) {
      return tape.add(from_x[(index * hidden) + unit], from_h[(index * hidden) + unit]);
    };
    Var& h = state.h[unit];
    if (cell == Cell::plain) {
      h = tape.tanh(gate(0));
    } else if (cell == Cell::lstm) {
      Var& c = state.c[unit];
      c = tape.add(tape.multiply(tape.sigmoid(gate(1)), c),
                   tape.multiply(tape.sigmoid(gate(0)), tape.tanh(gate(2))));
      h = tape.multiply(tape.sigmoid(gate(3)), tape.tanh(c));
    } else {
      const std::size_t third = (2 * hidden) + unit;
      const Var candidate =
          tape.tanh(tape.add(from_x[third], tape.multiply(tape.sigmoid(gate(0)), from_h[third])));
      h = tape.add(candidate, tape.multiply(tape.sigmoid(gate(1)), tape.subtract(h, candidate)));
    }
  }
}

Vars run_layer(Tape& tape, const RnnShape& shape, std::int64_t layer, const Vars& w,
               const Vars& x) {
  const RnnWeights at = shape.weights_of(layer);
  const std::size_t rows = shape.gates() * shape.hidden;
  const std::size_t inputs = shape.inputs_of(layer);
  const Vars zeros(shape.hidden, tape.constant(0));
  std::vector<State> states(shape.batch, {zeros, zeros});
  Vars y;
  for (std::int64_t row = 0; row < shape.steps * shape.batch; ++row) {
    State& state = states[row % shape.batch];
    const Vars from_x =
        affine(tape, &w[at.input], {&w[at.input_bias], rows}, {&x[row * inputs], inputs});
    const Vars from_h = affine(tape, &w[at.recurrent], {&w[at.recurrent_bias], rows}, state.h);
    advance(tape, shape.cell, from_x, from_h, state);
    y.insert(y.end(), state.h.begin(), state.h.end());
  }
  return y;
}

}  // namespace

Solved solve(const RnnShape& shape, const Given& given) {
  Tape tape;
  const Vars x = tape.constants(given.x);
  const Vars w = tape.constants(given.w);
  Vars y = x;
  for (std::int64_t layer = 0; layer < shape.layers; ++layer) {
    y = run_layer(tape, shape, layer, w, y);
  }
  const Values gradient = tape.gradients(y, given.dy);
  Solved solved{.dx = {&gradient[x.front()], &gradient[x.back()] + 1},
                .dw = {&gradient[w.front()], &gradient[w.back()] + 1}};
  for (const Var output : y) {
    solved.y.push_back(tape.value(output));
  }
  return solved;
}

}  // namespace funnel::model
