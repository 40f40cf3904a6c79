// A model's layers and buffers on one engine.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/engine.hpp"
#include "model/model.hpp"

namespace funnel::model {

// What a runner is built on.
struct Bench {
  Stream* stream = nullptr;
  Engine* engine = nullptr;
  Precision precision = Precision::fp32;
  bool training = false;
  // Without it, each layer runs in the way that is fastest.
  std::optional<int> way;
};

// The weights that a runner gives a layer: small enough to keep the sums near one.
std::vector<float> weights_for(const Shape& shape);

class Runner {
 public:
  Runner(const Bench& bench, const Model& model);

  // Queues one run. input is read only if the model has an intake.
  void run(const void* input, void* output);

  [[nodiscard]] double flops() const { return flops_; }
  // Each once, the commonest first.
  [[nodiscard]] std::string algorithms() const;

  // For checking a model of one layer.
  [[nodiscard]] const Operands& operands() const { return steps_.back().operands; }
  [[nodiscard]] Layer& layer() const { return *steps_.back().layer; }

 private:
  struct Step {
    // Layers of one shape share their set-up, which on a GPU is a search.
    std::shared_ptr<Layer> layer;
    Operands operands;
  };

  Stream* stream_;
  bool reads_input_;
  // All layers share these four, each as large as the largest needs.
  Memory x_;
  Memory y_;
  Memory dy_;
  Memory dx_;
  Converter converter_;
  std::vector<Step> steps_;
  bool output_is_y_ = false;
  std::size_t output_offset_ = 0;
  std::size_t output_bytes_ = 0;
  double flops_ = 0;
};

}  // namespace funnel::model
