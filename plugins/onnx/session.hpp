// A model that ONNX Runtime has loaded.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime.hpp"

namespace funnel::onnx {

struct InputSpec {
  std::string name;
  // ONNX's number for it.
  int type = 0;
  // -1 where the model leaves it open.
  std::vector<std::int64_t> shape;
};

struct SessionSettings {
  std::optional<int> gpu;
  int threads = 1;
  // Without it, the model is loaded quickly, and only to be looked at.
  std::optional<std::filesystem::path> profile_prefix;
};

// Throws Unavailable for a build that runs only on the CPU.
void require_cuda_provider(const Runtime& runtime);

class Session {
 public:
  // Throws BadInput for a file that is no model, and Unavailable if the GPU cannot be used.
  Session(const Runtime& runtime, const std::string& file, const SessionSettings& settings);

  [[nodiscard]] const std::vector<InputSpec>& inputs() const { return inputs_; }
  // A tensor that borrows the data, which is on the host or on that GPU.
  [[nodiscard]] Handle tensor(const InputSpec& spec, void* data, std::size_t bytes,
                              std::optional<int> gpu = std::nullopt) const;
  // Returns once the outputs are on the host.
  void run(std::span<const Handle> values) const;
  // Stops profiling, and gives what the runs so far left.
  [[nodiscard]] std::string end_profile() const;

 private:
  const Runtime* runtime_;
  Handle session_;
  std::vector<InputSpec> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace funnel::onnx
