// What a model stage runs for each batch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "funnel/cpp/context.hpp"
#include "model/engine.hpp"

namespace funnel::model {

struct Model {
  // Each reads random data of its own, apart from the first if there is an intake.
  std::vector<Shape> layers;
  // How the batch becomes the first layer's x. Nothing if it does not fit.
  std::optional<Conversion> intake;
  // One sample that would fit.
  funnel_buffer wanted_input{};
  // One sample of what the stage gives. The batch of them lies this far into the last layer's y.
  funnel_buffer output{};
  std::int64_t output_offset = 0;
  std::int64_t batch = 1;
  bool gradients_are_checked = false;

  // "a 500-unit LSTM", and what its figure leaves out.
  std::string description;
  std::string caveat;
  bool is_upper_bound = false;
  // What an item is, if it is not an image.
  std::string item;

  // Training has no use for the gradient of a network's input.
  [[nodiscard]] bool needs_dx(std::size_t layer) const { return layer > 0 || layers.size() == 1; }
};

inline std::int64_t elements_of(const funnel_buffer& format) {
  std::int64_t count = 1;
  for (const std::int64_t size : Input(format).shape()) {
    count *= size;
  }
  return count;
}

inline std::int64_t integer_or(const Setup& setup, const char* name, std::int64_t fallback) {
  return setup.has(name) ? setup.integer(name) : fallback;
}

}  // namespace funnel::model
