// The GPU back ends, as a plugin sees them.
#pragma once

#include "model/cuda/module.hpp"
#include "model/host_budget.hpp"
#include "model/model_stage.hpp"

namespace funnel::cuda {

struct Modules {
  Runtime* runtime = nullptr;
  model::Library* library = nullptr;
  JpegLibrary* jpeg = nullptr;
};

// Of the newest CUDA that works here. library is "cudnn", "cublas", "nvjpeg", or null for the
// runtime alone. Throws Unavailable; without a driver, nothing is loaded.
Modules load_modules(const char* library);

// For a stage whose library finds CUDA by itself. Throws Unavailable.
void require_gpu();

// Gives the harness its pinned and device memory.
template <typename Backend>
class MemorySupplier {
 public:
  explicit MemorySupplier(const Setup& setup) : pinned_(setup->cache_bytes) {}

  void allocate(funnel_buffer& block) {
    pinned_.take(pinned_bytes(block));
    Backend::modules().runtime->allocate(block);
  }
  void release(const funnel_buffer& block) noexcept {
    Backend::modules().runtime->release(block);
    pinned_.give_back(pinned_bytes(block));
  }

 private:
  static std::uint64_t pinned_bytes(const funnel_buffer& block) {
    return block.memory == FUNNEL_MEMORY_PINNED ? block.bytes : 0;
  }

  model::HostBudget pinned_;
};

template <typename Named>
struct GpuBackend {
  using Shared = MemorySupplier<GpuBackend>;
  static constexpr bool kOnGpu = true;

  static const Modules& modules() {
    static const Modules loaded = load_modules(Named::kLibrary);
    return loaded;
  }
  static model::Tools tools() { return {modules().runtime, modules().library}; }

 private:
  GpuBackend() = default;
  friend Named;
};

struct Cuda : GpuBackend<Cuda> {
  static constexpr const char* kName = "cuda";
  static constexpr const char* kLibrary = nullptr;
};

struct Cudnn : GpuBackend<Cudnn> {
  static constexpr const char* kName = "cudnn";
  static constexpr const char* kLibrary = kName;
};

struct Cublas : GpuBackend<Cublas> {
  static constexpr const char* kName = "cublas";
  static constexpr const char* kLibrary = kName;
};

struct Nvjpeg : GpuBackend<Nvjpeg> {
  static constexpr const char* kName = "nvjpeg";
  static constexpr const char* kLibrary = kName;
};

}  // namespace funnel::cuda
