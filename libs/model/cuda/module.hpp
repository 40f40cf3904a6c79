// What lies between the GPU plugins and the modules that link NVIDIA's libraries. The plugins link
// none of those, so they load, and can say what is missing, on any machine.
#pragma once

#include <cstdint>
#include <string>

#include "model/engine.hpp"

namespace funnel::cuda {

// From runtime.so. cublas.so and cudnn.so give a model::Library.
class Runtime : public model::Platform {
 public:
  // "CUDA 13.0".
  [[nodiscard]] virtual std::string version() const = 0;
  // Pinned or device memory, as for funnel_memory_extension.
  virtual void allocate(funnel_buffer& block) = 0;
  virtual void release(const funnel_buffer& block) noexcept = 0;
};

}  // namespace funnel::cuda

// A module's one export. It may throw Unavailable.
extern "C" __attribute__((visibility("default"))) void* funnel_cuda_module();
