#include "model/cuda/modules/stream.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "model/cuda/modules/checked.hpp"

namespace funnel::cuda {

namespace {

using namespace model;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Event make_event() {
  cudaEvent_t event = nullptr;
  FUNNEL_CHECKED(cudaEventCreateWithFlags, &event, cudaEventBlockingSync);
  return Event(event);
}

cudaMemcpyKind kind_of(Direction direction) {
  if (direction == Direction::within_device) {
    return cudaMemcpyDeviceToDevice;
  }
  return direction == Direction::to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
}

class CudaStream : public Stream {
 public:
  explicit CudaStream(int device) : device_(device) {
    use_device(device);
    cudaStream_t stream = nullptr;
    FUNNEL_CHECKED(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    stream_.reset(stream);
    start_ = make_event();
    stop_ = make_event();
  }

  Memory allocate(std::size_t bytes) override {
    select();
    return {static_cast<std::byte*>(allocate_on_device(bytes)), [this](std::byte* data) {
              cudaSetDevice(device_);
              cudaStreamSynchronize(stream_.get());
              cudaFree(data);
            }};
  }

  double complete(const std::function<void()>& body) override {
    select();
    try {
      FUNNEL_CHECKED(cudaEventRecord, start_.get(), stream_.get());
      body();
      FUNNEL_CHECKED(cudaEventRecord, stop_.get(), stream_.get());
      FUNNEL_CHECKED(cudaEventSynchronize, stop_.get());
    } catch (...) {
      // The caller is about to free what the queued work uses.
      cudaStreamSynchronize(stream_.get());
      throw;
    }
    float milliseconds = 0;
    FUNNEL_CHECKED(cudaEventElapsedTime, &milliseconds, start_.get(), stop_.get());
    return milliseconds * 1e-3;
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    FUNNEL_CHECKED(cudaMemcpyAsync, to, from, bytes, kind_of(direction), stream_.get());
  }
  void zero(void* data, std::size_t bytes) override {
    FUNNEL_CHECKED(cudaMemsetAsync, data, 0, bytes, stream_.get());
  }
  [[nodiscard]] void* native() const override { return stream_.get(); }

 private:
  // Stages on different GPUs may share a thread.
  void select() const { FUNNEL_CHECKED(cudaSetDevice, device_); }

  int device_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Event start_;
  Event stop_;
};

}  // namespace

void use_device(int device) {
  static std::mutex mutex;
  static std::set<int> prepared;
  const std::scoped_lock lock(mutex);
  FUNNEL_CHECKED(cudaSetDevice, device);
  if (prepared.insert(device).second) {
    FUNNEL_CHECKED(cudaSetDeviceFlags, cudaDeviceScheduleBlockingSync);
  }
}

void* allocate_on_device(std::size_t bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, std::max<std::size_t>(bytes, 1));
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    std::size_t free = 0;
    std::size_t total = 0;
    FUNNEL_CHECKED(cudaMemGetInfo, &free, &total);
    throw OutOfMemory("out of GPU memory: it needs " + std::to_string((bytes >> 20U) + 1) +
                      " MiB more, and " + std::to_string(free >> 20U) + " of " +
                      std::to_string(total >> 20U) + " MiB is free");
  }
  check(status, "cudaMalloc");
  return data;
}

std::unique_ptr<Stream> open_stream(int device) { return std::make_unique<CudaStream>(device); }

}  // namespace funnel::cuda
