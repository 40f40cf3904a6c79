// The other ranks, which measure the same point at the same time.
#pragma once

#include <cstdint>

namespace funnel {

// Every rank must come to the same meetings, in the same order.
class Peers {
 public:
  virtual ~Peers() = default;

  // Sleeps until all have come, and gives the bits that any of them set.
  std::uint8_t meet(std::uint8_t votes = 0) {
    arrive(votes);
    return wait();
  }

  // The same in steps, for a rank that works on meanwhile. Any thread may take the first two.
  virtual void arrive(std::uint8_t votes) = 0;
  virtual bool have_all_arrived() = 0;
  virtual std::uint8_t wait() = 0;
};

}  // namespace funnel
