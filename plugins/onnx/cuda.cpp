#include "model/cuda/backend.hpp"
#include "stage.hpp"

namespace funnel::onnx {
namespace {

model::DeviceInfo device_of(const Setup& setup) {
  return cuda::Cuda::modules().runtime->info(setup->device);
}

class OnnxOnGpu : public Onnx {
 public:
  static Declaration declare() {
    Declaration declared = declaration("cuda");
    declared.priority = 100;
    declared.resource = FUNNEL_RESOURCE_GPU;
    declared.takes_memory = FUNNEL_MEMORY_ANY;
    return declared;
  }
  static void probe(const Context& /*context*/) { cuda::Cuda::modules(); }
  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& output) {
    device_of(setup);
    require_cuda_provider(Runtime::of(setup));
    Onnx::configure(setup, traits, output);
  }

  explicit OnnxOnGpu(const Setup& setup) : Onnx(setup, setup->device, device_of(setup).name) {
    model::report_device(setup, device_of(setup));
  }
};

}  // namespace
}  // namespace funnel::onnx

FUNNEL_PLUGIN(funnel::onnx::OnnxOnGpu)
