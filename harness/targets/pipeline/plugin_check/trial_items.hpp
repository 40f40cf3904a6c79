// The few items, or batches, that a trial gives its stage again and again.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "targets/pipeline/engine/feed.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"
#include "targets/pipeline/plugin_host/packet.hpp"

namespace funnel {

class TrialItems {
 public:
  // feed is the point's own, and must outlive this.
  TrialItems(const Trial& trial, const Feed& feed);

  [[nodiscard]] std::span<const Packet> packets() const { return packets_; }

 private:
  Packet& add(const Feed& feed, std::uint64_t position);
  void add_copy(const Feed& feed, funnel_buffer buffer);
  void add_file(const Feed& feed, std::string content);
  void add_indexes(const Feed& feed);
  void add_varied(const Feed& feed, std::uint32_t kind, const Environment& environment);
  // Makes one ragged batch.
  void gather(std::size_t batch_size);
  void stack(std::size_t batch_size);

  std::vector<Block> blocks_;
  std::vector<Packet> packets_;
};

}  // namespace funnel
