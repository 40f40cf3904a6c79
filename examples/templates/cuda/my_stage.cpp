#include <funnel/plugin.hpp>
#include <stdexcept>
#include <string>

#include "kernel.hpp"

namespace {

void check(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) {
    throw funnel::OutOfMemory(cudaGetErrorString(status));
  }
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

// Each worker has a Stage of its own.
class Stage {
 public:
  static funnel::Declaration declare() {
    return {.stage = "my_stage",
            .backend = "cuda",
            .help = "Inverts the bright values of a batch of images, on the GPU.",
            .role = FUNNEL_ROLE_BATCH,
            .resource = FUNNEL_RESOURCE_GPU,
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT,
            .takes = FUNNEL_KIND_IMAGE,
            .takes_memory = FUNNEL_MEMORY_DEVICE,
            .gives_memory = FUNNEL_MEMORY_DEVICE,
            .params = {funnel::Param::integer("above", "128", "The threshold.").range(0, 255)}};
  }

  static void probe(const funnel::Context& /*context*/) {
    int devices = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess) {
      throw funnel::Unavailable(std::string("no usable GPU: ") + cudaGetErrorString(status));
    }
  }

  // Funnel pools the output's memory, and gets it from here.
  struct Shared {
    static void allocate(funnel_buffer& block) {
      check(cudaSetDevice(block.device));
      check(cudaMalloc(&block.data, block.bytes));
    }
    static void release(const funnel_buffer& block) noexcept { cudaFree(block.data); }
  };

  explicit Stage(const funnel::Setup& setup)
      : above_(static_cast<int>(setup.integer("above"))), device_(setup->device) {
    check(cudaSetDevice(device_));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    // Waiting for this event sleeps. Waiting for the stream would spin, on one of the loader's
    // cores.
    check(cudaEventCreateWithFlags(&done_, cudaEventBlockingSync | cudaEventDisableTiming));
  }
  ~Stage() {
    cudaEventDestroy(done_);
    cudaStreamDestroy(stream_);
  }

  // This is what is timed, so the work must be complete when it returns.
  void process(const funnel::Call& call) const {
    check(cudaSetDevice(device_));
    const auto input = call.input().bytes();
    const auto output = call.output(call.input().raw()).bytes();
    check(launch_solarize(input.data(), output.data(), input.size(), above_, stream_));
    check(cudaEventRecord(done_, stream_));
    check(cudaEventSynchronize(done_));
  }

 private:
  int above_;
  int device_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t done_ = nullptr;
};

}  // namespace

FUNNEL_PLUGIN(Stage)
