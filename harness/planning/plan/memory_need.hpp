// The memory that a point's buffers take.
#pragma once

#include <cstdint>
#include <span>

#include "core/spec/point_spec.hpp"

namespace funnel {

// In bytes, and on the low side: what libraries and models allocate for themselves is not known.
struct MemoryNeed {
  double batches = 0;
  double workers = 0;
  double queues = 0;

  [[nodiscard]] double total() const { return batches + workers + queues; }
};

// seen_bytes is, by stage, the size of an item that the stage was seen to make. Without it, only
// the outputs of a declared shape count.
MemoryNeed memory_need(const PointSpec& point, std::span<const std::uint64_t> seen_bytes = {});

}  // namespace funnel
