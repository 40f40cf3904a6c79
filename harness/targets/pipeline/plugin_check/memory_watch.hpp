// Tells a leak from memory that grows for a while and then settles.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "targets/pipeline/plugin_check/trial.hpp"

namespace funnel {

struct MemoryReading {
  // Made so far. They should double from one reading to the next, so that a vector that is only
  // ever appended to grows between any two.
  double calls = 0;
  // Exact, even for blocks that are never touched, but only of malloc.
  double heap_bytes = 0;
  // Of every allocator, in whole pages.
  double resident_bytes = 0;
};

// malloc keeps some freed blocks of each small size for the thread, and counts them as in use. Full
// before every reading, that cache cannot pass for growth.
void fill_malloc_cache();

MemoryReading read_own_memory(std::uint64_t calls);

class MemoryWatch {
 public:
  MemoryWatch();
  void add(const MemoryReading& reading) { readings_.push_back(reading); }

  // Whether another reading is worth its calls, after this much time.
  [[nodiscard]] bool wants_more(double seconds) const;
  // Set if the memory grew up to each of the last three readings.
  [[nodiscard]] std::optional<Leak> leak() const { return growth_over(kStepsOfALeak); }

 private:
  static constexpr std::size_t kStepsOfALeak = 3;

  [[nodiscard]] std::optional<Leak> growth_over(std::size_t steps) const;

  std::vector<MemoryReading> readings_;
};

}  // namespace funnel
