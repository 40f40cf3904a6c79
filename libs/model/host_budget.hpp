#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "funnel/cpp/context.hpp"

namespace funnel::model {

// Linux hands out more memory than it has, and pinned pages cannot even be swapped, so a stage
// counts its own and refuses in time.
class HostBudget {
 public:
  // Zero means unknown.
  explicit HostBudget(std::uint64_t available_bytes) : limit_(available_bytes / 10 * 9) {}

  void take(std::uint64_t bytes) {
    if (const std::uint64_t total = held_ += bytes; limit_ > 0 && total > limit_) {
      held_ -= bytes;
      throw OutOfMemory("out of memory: it needs at least " + std::to_string(total / 1'000'000) +
                        " MB, and " + std::to_string(limit_ / 1'000'000) + " MB is available");
    }
  }
  void give_back(std::uint64_t bytes) { held_ -= bytes; }

 private:
  std::uint64_t limit_;
  std::atomic<std::uint64_t> held_ = 0;
};

}  // namespace funnel::model
