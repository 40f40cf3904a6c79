// Keeps a rank in step with the others. In a plain run there are none, and nothing waits.
#pragma once

#include <cstddef>

#include "targets/pipeline/engine/peers.hpp"
#include "targets/pipeline/engine/window_counter.hpp"

namespace funnel {

class RankSync {
 public:
  explicit RankSync(Peers* peers = nullptr) : peers_(peers) {}

  [[nodiscard]] bool has_peers() const { return peers_ != nullptr; }

  // Each of these waits for all the ranks.
  void meet() const { static_cast<void>(any(false)); }
  [[nodiscard]] bool any(bool vote) const;
  [[nodiscard]] bool all(bool vote) const { return !any(!vote); }
  // Each rank's count must be from 0 to 7.
  [[nodiscard]] std::size_t least(std::size_t count) const;

  // Returns when the workers may stop. The last window stays open until every rank has filled its
  // own, and the work goes on until every rank has closed it. Otherwise a rank that a shared device
  // served last would be counted while it had the device to itself.
  void close_together(WindowCounter& counter) const;

 private:
  Peers* peers_;
};

}  // namespace funnel
