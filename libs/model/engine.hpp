// What a back end provides: cuDNN, cuBLAS or oneDNN on one stream.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/numbers.hpp"
#include "model/shapes.hpp"

namespace funnel::model {

// Which tensors hold real data that is read. A layer may take the others to be in any
// layout of the same size.
struct LookedAt {
  bool x = false;
  bool y = false;
  bool gradients = false;
  bool operator==(const LookedAt&) const = default;
};

// In the engine's precision, on its device. dy is null in inference, and dx where it is not needed.
struct Operands {
  const std::byte* x = nullptr;
  std::byte* y = nullptr;
  const std::byte* dy = nullptr;
  std::byte* dx = nullptr;
  LookedAt looked_at;
  bool operator==(const Operands&) const = default;
};

// One shape, with weights in whatever layout suits the library.
class Layer {
 public:
  virtual ~Layer() = default;

  // Queues the forward pass and, in training, the backward passes.
  virtual void run(const Operands& operands) = 0;
  // Of the last run.
  virtual std::vector<float> weight_gradients() = 0;
  // For each pass, what the library chose.
  [[nodiscard]] virtual std::vector<std::string> algorithms() const = 0;
};

// Reads a tensor with these strides, in elements, and writes it packed.
struct Conversion {
  using Axes = std::array<std::int64_t, 4>;
  Axes sizes{};
  Axes strides{};
  std::uint32_t dtype = FUNNEL_DTYPE_FLOAT32;

  [[nodiscard]] Axes packed_strides() const {
    return {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  }
  [[nodiscard]] bool is_packed() const {
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] > 1 && strides[axis] != packed_strides()[axis]) {
        return false;
      }
    }
    return true;
  }
};
// Queues the conversion.
using Converter = std::function<void(const void* from, void* to)>;

// From making or first running a layer in a way that the library lacks for its shape.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// It outlives its layers and converters.
class Engine {
 public:
  virtual ~Engine() = default;

  // How many ways it has to run a layer, such as layouts, of which any may be the fastest.
  [[nodiscard]] virtual int ways() const { return 1; }
  // It may try algorithms on the operands. Later runs need the same ones to be null. Only way 0
  // suits every shape.
  virtual std::unique_ptr<Layer> make_layer(const Shape& shape, std::span<const float> weights,
                                            const Operands& operands, int way) = 0;
  // One of the two types is float32, or they are the same.
  virtual Converter make_converter(const Conversion& conversion, std::uint32_t to_dtype) = 0;
};

class Library {
 public:
  virtual ~Library() = default;

  // "cuDNN 9.19.0".
  [[nodiscard]] virtual std::string version() const = 0;
  // For the CPU: the widest that it dispatches to. Empty if it does not say.
  [[nodiscard]] virtual std::string vector_instructions() const { return {}; }
  // The oldest GPU that it runs on.
  [[nodiscard]] virtual int least_capability() const { return 0; }
  virtual std::unique_ptr<Engine> open(Stream& stream, Precision precision) = 0;
};

// Throws Unavailable if the device is too old for the library.
inline void require_support(const Library& library, const DeviceInfo& device) {
  if (device.capability < library.least_capability()) {
    throw Unavailable(device.name + " is too old for " + library.version());
  }
}

}  // namespace funnel::model
