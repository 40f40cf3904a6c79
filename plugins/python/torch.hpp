// The torch stage: a whole model of torchvision's or timm's, run by the python stage's worker.
#pragma once

#include "model/cuda/backend.hpp"
#include "worker.hpp"

namespace funnel::python {

Declaration declare_torch(bool on_gpu);
Settings torch_settings(const Setup& setup, bool on_gpu);
void configure_torch(const Setup& setup, funnel_traits& traits, bool on_gpu);

template <bool OnGpu>
class Torch {
 public:
  struct Shared : Code {
    explicit Shared(const Setup& setup) : Code(setup, torch_settings(setup, OnGpu)) {}
  };

  static Declaration declare() { return declare_torch(OnGpu); }
  static void probe(const Context& /*context*/) {
    if constexpr (OnGpu) {
      cuda::require_gpu();
    }
  }
  static void describe_input(const Setup& setup, funnel_buffer& input) {
    input = tensor_format(FUNNEL_DTYPE_FLOAT32, {3, setup->image_size, setup->image_size},
                          FUNNEL_LAYOUT_CHW);
  }
  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    configure_torch(setup, traits, OnGpu);
  }

  Torch(const Setup& setup, const Code& code) : worker_(setup, code) {}

  void before_slice(const Slice& /*slice*/) { worker_.restart_meter(); }
  void process(const Call& call) {
    const Answer reply = worker_.run(call);
    if (OnGpu) {
      call.add_device_time(static_cast<double>(reply.own_ns) * 1e-9);
    }
  }

 private:
  Worker worker_;
};

}  // namespace funnel::python
