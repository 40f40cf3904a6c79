#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

// A stage's real output, kept to be the input of the next stage when that is timed alone.
class Recording {
 public:
  // Any worker may add. It keeps at least one packet, and no more once it holds budget_bytes. A
  // batch, or data on a device, is not copied: only the latest is kept, and only as a view.
  void add(const Packet& packet, bool is_batch, std::uint64_t budget_bytes);
  void clear();

  [[nodiscard]] const std::vector<Packet>& packets() const { return packets_; }
  // How many packets like those added so far it can keep.
  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }

 private:
  std::mutex mutex_;
  std::vector<Packet> packets_;
  std::deque<Block> blocks_;
  std::uint64_t bytes_ = 0;
  std::uint64_t capacity_ = 1;
};

}  // namespace funnel
