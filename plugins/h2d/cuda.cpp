#include "model/cuda/copy.hpp"

namespace funnel::cuda {
namespace {

class HostToDevice : public Copy {
 public:
  static Declaration declare() {
    Declaration declared =
        declaration("h2d", "Copies each batch to a GPU, on a stream of its own.");
    declared.gives_memory = FUNNEL_MEMORY_DEVICE;
    return declared;
  }

  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& /*output*/) {
    configure_copy(setup, traits);
    if (is_pinned(setup)) {
      traits.flags |= FUNNEL_TRAIT_SUPPLIES_INPUT_MEMORY;
      traits.takes_memory = FUNNEL_MEMORY_PINNED;
    } else if (setup->input->memory == FUNNEL_MEMORY_PINNED) {
      throw BadInput("its input is in pinned memory, so the copy cannot be from pageable memory");
    }
  }

  explicit HostToDevice(const Setup& setup) : Copy(setup, model::Direction::to_device) {}
  void process(const Call& call) const { copy(call, call->input->data); }
};

}  // namespace
}  // namespace funnel::cuda

FUNNEL_PLUGIN(funnel::cuda::HostToDevice)
