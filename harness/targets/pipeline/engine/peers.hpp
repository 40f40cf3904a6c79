// The other ranks, which measure the same point at the same time.
#pragma once

#include <cstdint>

namespace funnel {

// A meeting is a barrier that also combines a few flags. Every rank must make the same calls, in
// the same order.
class Peers {
 public:
  virtual ~Peers() = default;

  // Sleeps until all have come, and gives the bits that any of them set.
  virtual std::uint8_t meet(std::uint8_t votes) = 0;
};

}  // namespace funnel
