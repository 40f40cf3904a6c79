#include "targets/pipeline/plugin_host/instance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "core/spec/format.hpp"
#include "funnel/cpp/buffer.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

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
      instance_(stage.shared_),
      fans_out_(stage.spec().has(FUNNEL_TRAIT_FANS_OUT)) {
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
  if (stage.is_stream()) {
    // Each rank's first worker comes first, so that few shards reach every rank.
    const Share& share = stage.environment().share;
    const std::uint64_t readers = static_cast<std::uint64_t>(stage.spec().workers) * share.ranks;
    pass_ = {sizeof(funnel_stream_pass), 0,
             (static_cast<std::uint64_t>(worker_index) * share.ranks) + share.rank, readers, 0};
  }
}

void Instance::start() {
  if (pass_) {
    const InStage starting(stage_->activity_);
    rewind();
  }
}

void Instance::rewind() {
  context_.check(context_.invoke(stage_->library().stream->rewind, instance_, &*pass_));
  ++pass_->epoch;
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
  FanOut* given = &scratch.fan_out;
  has_filtered_ = false;
  scratch.drop_items();
  if (!replay_) {
    if (!call_plugin(packet, flags, scratch, slot)) {
      return false;
    }
  } else if (replay_->is_ready()) {
    skipped_samples_.clear();
    given = &replay_->play(packet);
  } else {
    const void* input = packet.buffer.data;
    given = &replay_->storage().fan_out;
    if (!call_plugin(packet, flags, replay_->storage(), nullptr)) {
      return false;
    }
    replay_->keep(packet, packet.buffer.data == input && packet.samples.empty());
  }
  if (fans_out_) {
    scratch.hand_out(*given, packet);
    has_filtered_ = !scratch.next_item(packet);
  }
  return !has_filtered_;
}

funnel_status Instance::run_process(Packet& packet, std::uint32_t flags, OutputRequest& request) {
  const funnel_call call = make_call(packet, flags);
  context_.message.clear();
  context_.request = &request;
  pools_.apply();
  const funnel_status status = context_.invoke(plugin_->process, instance_, &call);
  context_.request = nullptr;
  return status;
}

bool Instance::call_plugin(Packet& packet, std::uint32_t flags, Scratch& scratch,
                           const funnel_buffer* slot) {
  const InStage processing(stage_->activity_);
  OutputRequest request{.declared = &declared_,
                        .source = &stage_->output_memory(),
                        .can_supply = stage_->library().memory != nullptr,
                        .block = &scratch.output,
                        .slot = slot,
                        .packet = &packet,
                        .fan_out = fans_out_ ? &scratch.fan_out : nullptr,
                        .skipped = &skipped_samples_};
  scratch.fan_out.count = 0;
  scratch.fan_out.source = request.source;
  skipped_samples_.clear();
  funnel_status status = run_process(packet, flags, request);
  if (pass_ && status == FUNNEL_END) {
    rewind();
    status = run_process(packet, flags, request);
    if (status == FUNNEL_END) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("the share of reader {} of {} has no items", pass_->index + 1,
                              pass_->readers),
                  stage_->spec().name);
    }
  }
  if (pass_) {
    packet.ids[0] = stage_->library().stream->last_id(instance_);
  }
  if (!accepted(status)) {
    return false;
  }
  if (fans_out_) {
    if (request.given != OutputRequest::Given::nothing) {
      throw Error(ErrorKind::failed, "fans out, and so must give its items with add_output",
                  stage_->spec().name);
    }
    return true;
  }
  take_output(packet, request);
  packet.samples.clear();
  packet.skipped += skipped_samples_.size();
  for (int shorts = 0; stage_->spec().gives_batches && !take_batch(packet); ++shorts) {
    constexpr int kMostInARow = 100;
    if (shorts == kMostInARow) {
      throw Error(ErrorKind::failed, "its batches have become smaller than the first",
                  stage_->spec().name);
    }
    accepted(run_process(packet, flags, request));
    take_output(packet, request);
  }
  return true;
}

bool Instance::take_batch(Packet& packet) {
  const funnel_buffer& batch = packet.buffer;
  if (batch.rank == 0 || batch.shape[0] < 1) {
    throw Error(ErrorKind::failed, "gave no batch, or an empty one", stage_->spec().name);
  }
  if (const std::optional<funnel_buffer>& required = stage_->required_batch_;
      required && !matches(*required, batch)) {
    if (batch.shape[0] < required->shape[0] && matches(sample_of(*required), sample_of(batch))) {
      return false;
    }
    throw Error(ErrorKind::failed,
                fmt::format("gave {} after {}, but a later stage needs batches of one shape",
                            format_text(batch), format_text(*required)),
                stage_->spec().name);
  }
  const std::uint64_t seed = packet.seeds[0];
  packet.resize(static_cast<std::size_t>(batch.shape[0]));
  for (std::size_t index = 0; index < packet.ids.size(); ++index) {
    packet.ids[index] = batched_items_++;
    packet.seeds[index] = mix(seed, index);
  }
  return true;
}

void Instance::take_output(Packet& packet, const OutputRequest& request) const {
  using Given = OutputRequest::Given;
  if (request.given != Given::input) {
    packet.buffer = request.given == Given::nothing ? no_data() : request.buffer;
    packet.source = request.source;
    packet.block = request.given == Given::block ? request.block : nullptr;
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
}

bool Instance::accepted(funnel_status status) {
  if (status == FUNNEL_SKIP && !context_.error && !stage_->spec().is_batch()) {
    return false;
  }
  context_.check(status);
  return true;
}

}  // namespace funnel
