#include "model/cuda/copy.hpp"

namespace funnel::cuda {
namespace {

class DeviceToHost : public Copy {
 public:
  static Declaration declare() {
    Declaration declared =
        declaration("d2h", "Copies each batch from a GPU, on a stream of its own.");
    declared.takes_memory = FUNNEL_MEMORY_ANY;
    return declared;
  }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    configure_copy(setup, traits);
    traits.gives_memory = is_pinned(setup) ? FUNNEL_MEMORY_PINNED : FUNNEL_MEMORY_HOST;
    if (!setup.input_is_generated()) {
      traits.takes_memory = FUNNEL_MEMORY_DEVICE;
    }
  }

  explicit DeviceToHost(const Setup& setup) : Copy(setup, model::Direction::to_host) {}

  void process(const Call& call) {
    const funnel_buffer& input = *call->input;
    if (input.memory == FUNNEL_MEMORY_DEVICE) {
      copy(call, input.data);
      return;
    }
    // Generated input is on the host, and never changes. The warm-up puts it on the GPU.
    if (!resident_) {
      resident_ = stream().allocate(input.bytes);
      stream().complete([&] {
        stream().copy(resident_.get(), input.data, input.bytes, model::Direction::to_device);
      });
    }
    copy(call, resident_.get());
  }

 private:
  model::Memory resident_;
};

}  // namespace
}  // namespace funnel::cuda

FUNNEL_PLUGIN(funnel::cuda::DeviceToHost)
