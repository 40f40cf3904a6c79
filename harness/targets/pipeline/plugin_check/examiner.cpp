#include "targets/pipeline/plugin_check/examiner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "funnel/cpp/buffer.hpp"

namespace funnel {

namespace {

// A byte counts as unwritten only if it keeps each of these in turn, which even random output will
// not do by chance.
constexpr std::array<std::uint8_t, 6> kPoisons{0xa5, 0x5a, 0xc3, 0x3c, 0x96, 0x69};
constexpr std::uint64_t kGuardBytes = 16 * kPageBytes;

template <typename IsDamaged>
std::optional<Damage> damage_in(std::uint64_t bytes, const IsDamaged& is_damaged) {
  Damage damage{.buffer_bytes = bytes};
  for (std::uint64_t offset = bytes; offset-- > 0;) {
    if (is_damaged(offset)) {
      ++damage.bytes;
      damage.first_offset = offset;
    }
  }
  return damage.bytes == 0 ? std::nullopt : std::optional(damage);
}

std::optional<Damage> changes(const funnel_buffer& before, const funnel_buffer& after) {
  if (before.bytes == 0 || std::memcmp(before.data, after.data, before.bytes) == 0) {
    return std::nullopt;
  }
  return damage_in(before.bytes, [&](std::uint64_t offset) {
    return Input(before).bytes()[offset] != Input(after).bytes()[offset];
  });
}

}  // namespace

Examiner::Examiner(const Worker& worker)
    : instance_(worker.instances.back().get()),
      upload_(worker.instances.size() > 1 ? worker.instances.front().get() : nullptr) {
  if (upload_ != nullptr) {
    seen_.input_unseen = "the input is in device memory";
  }
}

void Examiner::examine(const Packet& item) {
  const std::optional<Packet> output = call(item);
  if (!output || output->buffer.kind == FUNNEL_KIND_NONE) {
    return;
  }
  examine_shape(item, output->buffer);
  if (instance_->stage().spec().has(FUNNEL_TRAIT_FANS_OUT)) {
    seen_.output_unseen = "it fans out, so its items cannot be laid out for it";
    return;
  }
  if (output->block != &scratch_.output) {
    return;  // it passed its input on
  }
  if (output->buffer.memory == FUNNEL_MEMORY_DEVICE) {
    seen_.output_unseen = "the output is in device memory";
  } else {
    examine_writes(item, output->buffer);
  }
}

void Examiner::double_calls(std::span<const Packet> items) {
  for (const std::uint64_t goal = 2 * seen_.calls; seen_.calls < goal;) {
    call(items[seen_.calls % items.size()]);
  }
}

std::optional<Packet> Examiner::call(const Packet& item, const funnel_buffer* slot) {
  Packet packet = item;
  if (upload_ != nullptr) {
    upload_->receive(packet, upload_scratch_);
    upload_->process(packet, 0, upload_scratch_);
  } else if (packet.buffer.data != nullptr) {
    MemorySource* const wanted = instance_->stage().input_memory();
    packet.source = wanted == nullptr ? &heap_memory() : wanted;
    packet.block = &scratch_.input;
    scratch_.input.hold_copy(packet.buffer, *packet.source);
  }
  std::vector<Block> sample_copies(packet.samples.size());
  for (std::size_t index = 0; index < sample_copies.size(); ++index) {
    sample_copies[index].hold_copy(packet.samples[index], heap_memory());
  }
  const std::vector<funnel_buffer> given_samples = packet.samples;
  const funnel_buffer given = packet.buffer;
  const bool passed = (!instance_->has_item_hook() || instance_->before_item(packet, 0)) &&
                      instance_->process(packet, 0, scratch_, slot);
  ++seen_.calls;
  if (upload_ == nullptr && !seen_.changed_input) {
    seen_.changed_input = changes(item.buffer, given);
  }
  for (std::size_t index = 0; index < given_samples.size() && !seen_.changed_input; ++index) {
    seen_.changed_input = changes(item.samples[index], given_samples[index]);
  }
  if (instance_->has_filtered()) {
    return std::nullopt;
  }
  if (!passed) {
    ++seen_.skipped;
    seen_.skip_reason = instance_->skip_reason();
    return std::nullopt;
  }
  return packet;
}

// The host holds every call to the declared shape, but that may leave dimensions open.
void Examiner::examine_shape(const Packet& item, const funnel_buffer& output) {
  const Stage& stage = instance_->stage();
  const bool must_keep_shape = !stage.spec().has(FUNNEL_TRAIT_FANS_OUT) &&
                               stage.spec().has(FUNNEL_TRAIT_KEEPS_FORMAT) &&
                               stage.library().plugin.configure == nullptr;
  if (stage.spec().is_batch() && !stage.spec().is_source() &&
      output.shape[0] != std::ssize(item.ids)) {
    seen_.wrong_shape = fmt::format("gave {} for a batch of {}, which must be the first dimension",
                                    format_text(output), item.ids.size());
  } else if (must_keep_shape && output.kind != FUNNEL_KIND_BYTES && !matches(item.buffer, output)) {
    seen_.wrong_shape = fmt::format("gave {} for {}, but declared that it keeps the format",
                                    format_text(output), format_text(item.buffer));
  }
}

void Examiner::examine_writes(const Packet& item, const funnel_buffer& first_output) {
  Stage& stage = instance_->stage();
  // Room for an output that is larger the next time, and then for the guard.
  funnel_buffer oversized =
      bytes_format(static_cast<std::int64_t>(2 * (first_output.bytes + kGuardBytes)));
  pack(oversized);
  funnel_buffer slot = first_output;
  std::vector<bool> unwritten(oversized.bytes, true);
  std::optional<Damage> left;
  for (const std::uint8_t poison : kPoisons) {
    scratch_.output.hold(oversized, stage.output_memory());
    const std::span<std::uint8_t> bytes = Output(oversized).bytes();
    std::ranges::fill(bytes, poison);
    point_into(slot, oversized, 0);
    const std::optional<Packet> output = call(item, stage.spec().is_batch() ? nullptr : &slot);
    if (!output || output->buffer.data != oversized.data ||
        output->buffer.bytes + kPageBytes + kGuardBytes > oversized.bytes) {
      seen_.output_unseen = "the output of one item moved from call to call";
      return;
    }
    // Only an output that took the slot is known not to have asked for an alignment, up to which
    // it may write.
    const std::uint64_t size = output->buffer.bytes;
    const std::uint64_t padding = output->block == nullptr ? 0 : -size % kPageBytes;
    if (std::optional<Damage> overrun = damage_in(kGuardBytes, [&](std::uint64_t offset) {
          return bytes[size + padding + offset] != poison;
        })) {
      overrun->buffer_bytes = size;
      seen_.overrun = overrun;
    }
    left = damage_in(size, [&](std::uint64_t offset) -> bool {
      return unwritten[offset] = unwritten[offset] && bytes[offset] == poison;
    });
    if (!left) {
      return;
    }
  }
  seen_.unwritten = left;
}

}  // namespace funnel
