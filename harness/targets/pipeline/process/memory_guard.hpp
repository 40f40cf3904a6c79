#pragma once

#include <cstdint>

namespace funnel {

// Watches what no estimate covers: the memory that libraries and Python processes take for
// themselves. Left to the kernel, the machine would swap, or drop all its cache, before a kill.
class MemoryGuard {
 public:
  // Make it before the processes that it watches, which are this one's descendants.
  MemoryGuard();

  // Throws an Error of the kind out_of_memory if they have taken nearly all that was available.
  // Each of a host's ranks answers for its own part.
  void check(int ranks_on_host = 1) const;

 private:
  std::uint64_t available_at_start_;
};

}  // namespace funnel
