// Gathers samples into a fixed pool of batches, and hands the full ones on.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "targets/pipeline/engine/waiting.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

struct Batch {
  Packet packet;
  Block block;
  // Of a ragged batch.
  std::vector<Block> sample_blocks;
  std::size_t reserved = 0;
  std::size_t filled = 0;
};

// One sample's place in a batch.
struct Slot {
  Batch* batch = nullptr;
  std::size_t index = 0;
  funnel_buffer buffer{};
};

struct CollateSettings {
  // KIND_NONE gathers the items without their data.
  funnel_buffer sample{};
  // Whether a sample of another shape is an error, or is gathered without its data.
  bool data_needed = false;
  // Without a consumer, a full batch is reused at once.
  bool consumed = false;
  std::size_t batch_size = 1;
  std::size_t batches = 1;
  MemorySource* memory = nullptr;
  // Each sample then keeps a buffer of its own, and `sample` is KIND_NONE.
  bool ragged = false;
  bool keeps_attachments = false;
};

// Why samples of these two formats cannot share a batch, and what to do.
std::string unstackable_message(const funnel_buffer& one, const funnel_buffer& other);

class Collator {
 public:
  // Fills every batch from the examples: that faults its pages in, and gives example() its content.
  Collator(const CollateSettings& settings, std::span<const Packet> examples);

  [[nodiscard]] const CollateSettings& settings() const { return settings_; }
  // A batch of real samples, to read while no worker writes.
  [[nodiscard]] const Packet& example() const { return batches_.front().packet; }
  // Treats the first batch as needing only this many more samples, so that the batch stages warm up
  // without waiting long for the loader.
  void skip_ahead(std::size_t missing);

  // Producers. reserve gives nothing if the pipeline pauses.
  std::optional<Slot> reserve(Waiter& waiter);
  void commit(const Slot& slot, const Packet& sample);
  void cancel(const Slot& slot);
  // The copy that commit makes, unless the sample already lies in place.
  void place(const Packet& sample, const funnel_buffer& place) const;

  // Consumers. take gives null if the pipeline pauses.
  Batch* take(Waiter& waiter);
  void release(Batch* batch);

  void wake_all();

 private:
  Slot slot_of(Batch& batch, std::size_t index) const;
  void write(const Slot& slot, const Packet& sample) const;

  CollateSettings settings_;
  std::vector<Batch> batches_;
  std::mutex mutex_;
  std::condition_variable fits_with_;
  std::condition_variable has_batch_;
  Batch* open_ = nullptr;
  std::vector<Batch*> free_;
  std::vector<Batch*> full_;
  std::vector<Slot> cancelled_;
};

}  // namespace funnel
