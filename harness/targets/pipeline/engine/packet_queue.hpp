// A bounded queue between two lanes. Data moves by exchanging blocks, so none is copied and, once
// each block has been used, none is allocated.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <vector>

#include "targets/pipeline/engine/collator.hpp"
#include "targets/pipeline/engine/waiting.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

// A packet, with what keeps its data alive.
struct QueuedPacket {
  Packet packet;
  Block block;
  // The pooled batch that the data still lies in.
  Batch* lease = nullptr;
};

class PacketQueue {
 public:
  explicit PacketQueue(std::size_t capacity) : ring_(capacity) {}

  // These return false, and change nothing, if the pipeline pauses first.
  bool push(QueuedPacket& parcel, Waiter& waiter);
  bool pop(QueuedPacket& parcel, Waiter& waiter);

  void wake_all();

 private:
  std::mutex mutex_;
  std::condition_variable fits_with_;
  std::condition_variable has_item_;
  std::vector<QueuedPacket> ring_;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace funnel
