#include "targets/pipeline/engine/collator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/thread_pool.hpp"

namespace funnel {

std::string unstackable_message(const funnel_buffer& one, const funnel_buffer& other) {
  return fmt::format("{} and {} cannot be stacked into one batch; give the items one size first",
                     format_text(one), format_text(other));
}

Collator::Collator(const CollateSettings& settings, std::span<const Packet> examples)
    : settings_(settings), batches_(settings.batches) {
  pack(settings_.sample);
  full_.reserve(batches_.size());
  for (Batch& batch : batches_) {
    batch.packet.resize(settings_.batch_size);
    batch.packet.attachments.resize(settings_.keeps_attachments ? settings_.batch_size : 0);
    batch.packet.samples.resize(settings_.ragged ? settings_.batch_size : 0);
    batch.sample_blocks.resize(batch.packet.samples.size());
    if (settings_.sample.kind != FUNNEL_KIND_NONE) {
      batch.packet.buffer =
          batch_of(settings_.sample, static_cast<std::int64_t>(settings_.batch_size));
      if (!pack(batch.packet.buffer)) {
        throw Error(ErrorKind::failed,
                    format_text(settings_.sample) + " is too large to be batched", kCollate);
      }
      batch.block.hold(batch.packet.buffer, *settings_.memory);
      batch.packet.source = settings_.memory;
    }
    free_.push_back(&batch);
  }
  // Touch the pages only once every batch has been allocated. A virtual machine can take seconds to
  // hand over this much fresh memory to one thread.
  constexpr std::size_t kThreads = 4;
  ThreadPool(kThreads).run(0, kThreads, [&](std::size_t thread) {
    for (std::size_t batch = thread; batch < batches_.size(); batch += kThreads) {
      for (std::size_t index = 0; index < settings_.batch_size; ++index) {
        write(slot_of(batches_[batch], index), examples[index % examples.size()]);
      }
    }
  });
}

void Collator::skip_ahead(std::size_t missing) {
  open_ = free_.back();
  free_.pop_back();
  open_->reserved = open_->filled = settings_.batch_size - std::min(missing, settings_.batch_size);
}

std::optional<Slot> Collator::reserve(Waiter& waiter) {
  std::unique_lock lock(mutex_);
  if (!waiter.wait(lock, fits_with_,
                   [this] { return !cancelled_.empty() || open_ != nullptr || !free_.empty(); })) {
    return std::nullopt;
  }
  if (!cancelled_.empty()) {
    const Slot slot = cancelled_.back();
    cancelled_.pop_back();
    return slot;
  }
  if (open_ == nullptr) {
    open_ = free_.back();
    free_.pop_back();
    open_->reserved = open_->filled = 0;
  }
  const Slot slot = slot_of(*open_, open_->reserved);
  if (++open_->reserved == settings_.batch_size) {
    open_ = nullptr;
  }
  return slot;
}

void Collator::commit(const Slot& slot, const Packet& sample) {
  write(slot, sample);
  std::unique_lock lock(mutex_);
  if (++slot.batch->filled < settings_.batch_size) {
    return;
  }
  (settings_.consumed ? full_ : free_).push_back(slot.batch);
  lock.unlock();
  (settings_.consumed ? has_batch_ : fits_with_).notify_all();
}

void Collator::cancel(const Slot& slot) {
  const std::scoped_lock lock(mutex_);
  cancelled_.push_back(slot);
  fits_with_.notify_one();
}

void Collator::place(const Packet& sample, const funnel_buffer& place) const {
  if (place.kind == FUNNEL_KIND_NONE || sample.buffer.data == place.data) {
    return;
  }
  if (matches(place, sample.buffer)) {
    std::memcpy(place.data, sample.buffer.data, place.bytes);
  } else if (settings_.data_needed) {
    throw Error(ErrorKind::failed, unstackable_message(place, sample.buffer), kCollate);
  }
}

Batch* Collator::take(Waiter& waiter) {
  std::unique_lock lock(mutex_);
  if (!waiter.wait(lock, has_batch_, [this] { return !full_.empty(); })) {
    return nullptr;
  }
  Batch* batch = full_.front();
  full_.erase(full_.begin());
  return batch;
}

void Collator::release(Batch* batch) {
  {
    const std::scoped_lock lock(mutex_);
    free_.push_back(batch);
  }
  fits_with_.notify_all();
}

void Collator::wake_all() {
  const std::scoped_lock lock(mutex_);
  fits_with_.notify_all();
  has_batch_.notify_all();
}

Slot Collator::slot_of(Batch& batch, std::size_t index) const {
  Slot slot{&batch, index, settings_.sample};
  if (slot.buffer.kind != FUNNEL_KIND_NONE) {
    point_into(slot.buffer, batch.packet.buffer, index * slot.buffer.bytes);
  }
  return slot;
}

void Collator::write(const Slot& slot, const Packet& sample) const {
  place(sample, slot.buffer);
  Packet& batch = slot.batch->packet;
  batch.ids[slot.index] = sample.ids[0];
  batch.labels[slot.index] = sample.labels[0];
  batch.seeds[slot.index] = sample.seeds[0];
  if (settings_.keeps_attachments) {
    batch.attachments[slot.index] = sample.attachments.empty() ? nullptr : sample.attachments[0];
  }
  if (settings_.ragged) {
    Block& block = slot.batch->sample_blocks[slot.index];
    batch.samples[slot.index] = sample.buffer;
    if (sample.block != nullptr && sample.source == settings_.memory) {
      std::swap(*sample.block, block);
    } else if (sample.buffer.data != nullptr) {
      block.hold_copy(batch.samples[slot.index], *settings_.memory);
    }
  }
}

}  // namespace funnel
