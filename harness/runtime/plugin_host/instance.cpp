#include "runtime/plugin_host/instance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "core/spec/format.hpp"
#include "funnel/cpp/buffer.hpp"
#include "runtime/plugin_host/activity.hpp"

namespace funnel {

namespace {

funnel_call make_call(const Packet& packet, std::uint32_t flags) {
  return {sizeof(funnel_call),  flags,
          packet.ids.size(),    packet.ids.data(),
          packet.labels.data(), packet.seeds.data(),
          &packet.buffer};
}

}  // namespace

Instance::Instance(Stage& stage, int worker_index)
    : stage_(&stage),
      plugin_(&stage.library().plugin),
      input_memory_(stage.input_memory()),
      pools_(stage),
      declared_(stage.spec().is_batch() ? batch_of(stage.spec().output, kVaries)
                                        : stage.spec().output),
      context_(stage.context()),
      instance_(stage.shared_) {
  if (stage.spec().replayed) {
    // Enough different items, between all the workers, for the later stages' work to be typical.
    constexpr int kItems = 24;
    replay_.emplace(stage.spec().is_batch() ? 1 : std::max(2, kItems / stage.spec().workers));
  }
  pools_.apply();
  if (plugin_->create != nullptr) {
    const InStage creating(stage.activity_);
    funnel_setup setup = stage.setup();
    setup.worker_index = static_cast<std::uint32_t>(worker_index);
    const funnel_status status =
        context_.invoke(plugin_->create, &setup, stage.shared_, &instance_);
    if (status == FUNNEL_OK && context_.error && plugin_->destroy != nullptr) {
      plugin_->destroy(instance_);
    }
    context_.check(status);
  }
}

Instance::~Instance() {
  if (plugin_->create != nullptr && plugin_->destroy != nullptr) {
    const InStage destroying(stage_->activity_);
    plugin_->destroy(instance_);
  }
}

void Instance::before_slice(std::uint32_t cache, std::span<const std::uint64_t> ids) {
  if (plugin_->before_slice != nullptr && !replays()) {
    const InStage preparing(stage_->activity_);
    const funnel_slice slice{sizeof slice, cache, ids.size(), ids.data()};
    context_.check(context_.invoke(plugin_->before_slice, instance_, &slice));
  }
}

void Instance::receive(Packet& packet, Scratch& scratch) const {
  if (input_memory_ == nullptr || packet.source == input_memory_ || packet.buffer.data == nullptr ||
      packet.buffer.memory == FUNNEL_MEMORY_DEVICE || replays()) {
    return;
  }
  scratch.input.hold_copy(packet.buffer, *input_memory_);
  packet.source = input_memory_;
  packet.block = &scratch.input;
}

bool Instance::before_item(const Packet& packet, std::uint32_t flags) {
  const InStage preparing(stage_->activity_);
  const funnel_call call = make_call(packet, flags);
  context_.message.clear();
  return accepted(context_.invoke(plugin_->before_item, instance_, &call));
}

bool Instance::process(Packet& packet, std::uint32_t flags, Scratch& scratch,
                       const funnel_buffer* slot) {
  if (!replay_) {
    return call_plugin(packet, flags, scratch, slot);
  }
  if (replay_->is_ready()) {
    replay_->play(packet);
    return true;
  }
  const void* input = packet.buffer.data;
  const bool passed = call_plugin(packet, flags, replay_->storage(), nullptr);
  if (passed) {
    replay_->keep(packet, packet.buffer.data == input);
  }
  return passed;
}

bool Instance::call_plugin(Packet& packet, std::uint32_t flags, Scratch& scratch,
                           const funnel_buffer* slot) {
  const InStage processing(stage_->activity_);
  const funnel_call call = make_call(packet, flags);
  OutputRequest request{.declared = &declared_,
                        .source = &stage_->output_memory(),
                        .can_supply = stage_->library().memory != nullptr,
                        .block = &scratch.output,
                        .slot = slot,
                        .label = packet.labels.data()};
  context_.message.clear();
  context_.request = &request;
  pools_.apply();
  const funnel_status status = context_.invoke(plugin_->process, instance_, &call);
  context_.request = nullptr;
  if (!accepted(status)) {
    return false;
  }

  using Given = OutputRequest::Given;
  if (request.given != Given::input) {
    packet.buffer = request.given == Given::nothing ? no_data() : request.buffer;
    packet.source = request.source;
    packet.block = request.given == Given::block ? &scratch.output : nullptr;
  }
  const bool unchecked = request.given == Given::input || request.given == Given::nothing;
  if (unchecked && !matches(declared_, packet.buffer)) {
    throw Error(
        ErrorKind::failed,
        fmt::format("gave {}, but declared {}", format_text(packet.buffer), format_text(declared_)),
        stage_->spec().name);
  }
  const bool on_device = packet.buffer.memory == FUNNEL_MEMORY_DEVICE;
  if (request.given == Given::input && on_device != (declared_.memory == FUNNEL_MEMORY_DEVICE)) {
    throw Error(
        ErrorKind::failed,
        "passed its input on, but declared output in " + memory_text(declared_.memory) + " memory",
        stage_->spec().name);
  }
  return true;
}

bool Instance::accepted(funnel_status status) {
  if (status == FUNNEL_SKIP && !context_.error && !stage_->spec().is_batch()) {
    return false;
  }
  context_.check(status);
  return true;
}

}  // namespace funnel
