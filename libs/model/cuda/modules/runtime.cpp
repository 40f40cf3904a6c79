// The module for the CUDA runtime: devices, streams and memory.
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "model/cuda/module.hpp"
#include "model/cuda/modules/checked.hpp"
#include "model/cuda/modules/stream.hpp"

namespace funnel::cuda {

namespace {

using namespace model;

constexpr int kMajor = CUDART_VERSION / 1000;
constexpr int kLeastCapability = kMajor >= 13 ? 75 : 50;

std::string cuda_text(decltype(cudaDriverGetVersion)* query) {
  int version = 0;
  check(query(&version), "asking for CUDA's version");
  return "CUDA " + version_text({version / 1000, version % 1000 / 10});
}

std::string why_no_device(cudaError_t status) {
  if (status == cudaErrorInsufficientDriver) {
    return "the NVIDIA driver is too old for CUDA " + std::to_string(kMajor) + ": it has " +
           cuda_text(cudaDriverGetVersion);
  }
  if (status != cudaErrorNoDevice && status != cudaSuccess) {
    return "CUDA does not start: " + text_of(status);
  }
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr ? "the NVIDIA driver sees no GPU"
                            : "no GPU is visible with CUDA_VISIBLE_DEVICES=" + std::string(visible);
}

// Opens no context.
DeviceInfo read_device(int device) {
  cudaDeviceProp properties{};
  FUNNEL_CHECKED(cudaGetDeviceProperties, &properties, device);
  std::array<char, 32> bus_id{};
  FUNNEL_CHECKED(cudaDeviceGetPCIBusId, bus_id.data(), static_cast<int>(bus_id.size()), device);
  DeviceInfo info{properties.name, bus_id.data(), (properties.major * 10) + properties.minor,
                  cuda_text(cudaDriverGetVersion)};
  if (info.capability < kLeastCapability) {
    throw Unavailable(info.name + " is too old for CUDA " + std::to_string(kMajor) +
                      ". Cards from Maxwell to Volta need a Funnel built with CUDA 12");
  }
  return info;
}

class CudaRuntime : public Runtime {
 public:
  CudaRuntime() {
    if (const cudaError_t status = cudaGetDeviceCount(&count_);
        status != cudaSuccess || count_ == 0) {
      throw Unavailable(why_no_device(status));
    }
    devices_.emplace(0, read_device(0));
  }

  DeviceInfo info(int device) override {
    if (device >= count_) {
      throw Unavailable("there is no GPU " + std::to_string(device) + ": CUDA sees " +
                        std::to_string(count_) + ", numbered from 0");
    }
    const std::scoped_lock lock(mutex_);
    if (!devices_.contains(device)) {
      devices_.emplace(device, read_device(device));
    }
    return devices_.at(device);
  }

  std::unique_ptr<Stream> open(int device, std::uint64_t /*available_bytes*/) override {
    return open_stream(device);
  }

  [[nodiscard]] std::string version() const override { return cuda_text(cudaRuntimeGetVersion); }

  void allocate(funnel_buffer& block) override {
    use_device(block.device);
    if (block.memory == FUNNEL_MEMORY_DEVICE) {
      block.data = allocate_on_device(block.bytes);
      return;
    }
    const cudaError_t status = cudaHostAlloc(&block.data, block.bytes, cudaHostAllocPortable);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw OutOfMemory("out of memory: cannot pin " + std::to_string((block.bytes >> 20U) + 1) +
                        " MiB more");
    }
    check(status, "cudaHostAlloc");
  }

  void release(const funnel_buffer& block) noexcept override {
    cudaSetDevice(block.device);
    if (block.memory == FUNNEL_MEMORY_DEVICE) {
      cudaFree(block.data);
    } else {
      cudaFreeHost(block.data);
    }
  }

 private:
  int count_ = 0;
  std::mutex mutex_;
  std::map<int, DeviceInfo> devices_;
};

}  // namespace

}  // namespace funnel::cuda

void* funnel_cuda_module() {
  static funnel::cuda::CudaRuntime runtime;
  return static_cast<funnel::cuda::Runtime*>(&runtime);
}
