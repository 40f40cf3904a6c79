#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "core/spec/notes.hpp"
#include "targets/pipeline/plugin_host/instance.hpp"

namespace funnel {

// The bad items met so far. Any worker may add to it.
class SkipLog {
 public:
  // Throws once so many in a row were skipped that a slice would never end.
  void add(const Instance& instance, const Packet& packet);
  // After a call of a stage that takes ragged batches.
  void add_samples(const Instance& instance, const Packet& batch);
  // Call when an item has passed every sample stage.
  void end_streak() {
    if (streak_.load(std::memory_order_relaxed) != 0) {
      streak_.store(0, std::memory_order_relaxed);
    }
  }

  // By id, without their paths. Read it while no worker runs.
  [[nodiscard]] const std::map<std::uint64_t, SkippedItem>& items() const { return items_; }

 private:
  void add(const Instance& instance, std::uint64_t id, const std::string& reason);
  void count_in_streak(const Instance& instance, const std::string& reason);
  void limit_wasted_requests(const Instance& instance, const std::string& reason) const;

  std::atomic<int> empty_batches_ = 0;
  std::mutex mutex_;
  std::map<std::uint64_t, SkippedItem> items_;
  std::atomic<std::uint64_t> streak_ = 0;
  std::atomic<std::uint64_t> requests_before_streak_ = 0;
};

}  // namespace funnel
