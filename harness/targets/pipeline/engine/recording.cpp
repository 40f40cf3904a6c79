#include "targets/pipeline/engine/recording.hpp"

#include <algorithm>

namespace funnel {

void Recording::add(const Packet& packet, bool is_batch, std::uint64_t budget_bytes) {
  constexpr std::uint64_t kMostPackets = 256;
  const std::scoped_lock lock(mutex_);
  if (is_batch || packet.buffer.memory == FUNNEL_MEMORY_DEVICE) {
    packets_.assign(1, packet);
  } else if (packets_.size() < capacity_) {
    Packet& copy = packets_.emplace_back(packet);
    if (copy.buffer.data != nullptr) {
      // In the same kind of memory, since the next stage may depend on that.
      blocks_.emplace_back().hold_copy(copy.buffer, *copy.source);
    }
    bytes_ += copy.buffer.bytes;
    capacity_ = std::min(kMostPackets, budget_bytes * packets_.size() / (bytes_ + 1));
  }
  packets_.back().block = nullptr;
}

void Recording::clear() {
  packets_.clear();
  blocks_.clear();
  bytes_ = 0;
  capacity_ = 1;
}

}  // namespace funnel
