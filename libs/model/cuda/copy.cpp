#include "model/cuda/copy.hpp"

#include <algorithm>
#include <vector>

namespace funnel::cuda {

using namespace model;

void Copy::describe_input(const Setup& setup, funnel_buffer& input) {
  input = tensor_format(FUNNEL_DTYPE_FLOAT32, {3, setup->image_size, setup->image_size},
                        FUNNEL_LAYOUT_CHW);
}

Declaration Copy::declaration(const char* stage, const char* help) {
  return {.stage = stage,
          .backend = Cuda::kName,
          .help = help,
          .priority = 100,
          .role = FUNNEL_ROLE_BATCH,
          .resource = FUNNEL_RESOURCE_PCIE,
          .flags = FUNNEL_TRAIT_KEEPS_FORMAT | FUNNEL_TRAIT_ONLY_COPIES,
          .takes = FUNNEL_KIND_IMAGE | FUNNEL_KIND_TENSOR,
          .params = {Param::text("memory", "pinned", "The kind of memory on the host's side.")
                         .choices({"pinned", "pageable"})
                         .tuning(),
                     Param::boolean("overlap", "true",
                                    "false takes turns with the model, as a naive training loop "
                                    "does.")
                         .tuning()}};
}

void Copy::configure_copy(const Setup& setup, funnel_traits& traits) {
  Cuda::modules().runtime->info(setup->device);
  if (!setup.boolean("overlap")) {
    traits.flags |= FUNNEL_TRAIT_TAKES_TURNS;
  }
}

Copy::Copy(const Setup& setup, Direction direction)
    : stream_(Cuda::modules().runtime->open(setup->device, setup->cache_bytes)),
      direction_(direction) {
  Runtime& runtime = *Cuda::modules().runtime;
  check_round_trip(setup);
  setup.fact("self_check", "passed: a round trip is exact");
  report_device(setup, runtime.info(setup->device));
  setup.fact(FUNNEL_FACT_LIBRARY, runtime.version());
  setup.fact(FUNNEL_FACT_ALGORITHM, "cudaMemcpyAsync with " + setup.text("memory") + " memory");
}

void Copy::copy(const Call& call, const void* from) const {
  struct {
    void* to;
    const void* from;
    std::size_t bytes;
  } const batch{call.output(*call->input).raw().data, from, call->input->bytes};
  call.add_device_time(stream_->complete(
      [this, &batch] { stream_->copy(batch.to, batch.from, batch.bytes, direction_); }));
  call.add_counter(FUNNEL_COUNTER_BYTES, static_cast<double>(batch.bytes));
}

void Copy::check_round_trip(const Setup& setup) const {
  constexpr std::size_t kCount = 10'007;
  constexpr std::size_t kBytes = kCount * sizeof(float);
  const std::vector<float> sent = random_values(kCount, 1, 5);
  std::vector<float> pageable(kCount);
  funnel_buffer block{.memory = FUNNEL_MEMORY_PINNED, .device = setup->device, .bytes = kBytes};
  Runtime& runtime = *Cuda::modules().runtime;
  runtime.allocate(block);
  const std::shared_ptr<void> pinned(block.data, [&](void* /*data*/) { runtime.release(block); });
  const std::span host(is_pinned(setup) ? static_cast<float*>(block.data) : pageable.data(),
                       kCount);
  const Memory device = stream_->allocate(kBytes);

  std::ranges::copy(sent, host.begin());
  stream_->complete(
      [&] { stream_->copy(device.get(), host.data(), kBytes, Direction::to_device); });
  std::ranges::fill(host, 0);
  stream_->complete([&] { stream_->copy(host.data(), device.get(), kBytes, Direction::to_host); });
  if (!std::ranges::equal(host, sent)) {
    throw std::runtime_error(
        "failed its self-check, so it was not timed: data changed on its way to the GPU and back");
  }
}

}  // namespace funnel::cuda
