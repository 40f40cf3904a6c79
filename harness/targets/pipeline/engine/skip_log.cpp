#include "targets/pipeline/engine/skip_log.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

void SkipLog::add(const Instance& instance, const Packet& packet) {
  if (instance.has_filtered()) {
    count_in_streak(instance, "it gave nothing for it");
  } else {
    add(instance, packet.ids[0], instance.skip_reason());
  }
}

void SkipLog::add_samples(const Instance& instance, const Packet& batch) {
  for (const auto& [index, reason] : instance.skipped_samples()) {
    add(instance, batch.ids[index], reason);
  }
  // The stages before it keep ending the streak.
  constexpr int kMostEmptyBatches = 100;
  if (batch.items() > 0) {
    empty_batches_ = 0;
  } else if (!instance.skipped_samples().empty() && ++empty_batches_ > kMostEmptyBatches) {
    throw Error(ErrorKind::failed,
                "it skipped every item of many batches, such as: " +
                    instance.skipped_samples().begin()->second,
                instance.stage().spec().name);
  }
}

void SkipLog::count_in_streak(const Instance& instance, const std::string& reason) {
  constexpr std::uint64_t kLongestStreak = 20'000;
  const std::uint64_t streak = ++streak_;
  if (streak == 1) {
    requests_before_streak_ = own_board().requests.load();
  }
  if (streak > kLongestStreak) {
    throw Error(ErrorKind::failed,
                fmt::format("{} items in a row were skipped; the last: {}", kLongestStreak, reason),
                instance.stage().spec().name);
  }
}

void SkipLog::limit_wasted_requests(const Instance& instance, const std::string& reason) const {
  constexpr std::uint64_t kMostWasted = 100;
  if (streak_ >= kMostWasted && own_board().requests >= requests_before_streak_ + kMostWasted) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{} items in a row were downloaded and then skipped; the last: {}",
                            kMostWasted, reason),
                instance.stage().spec().name);
  }
}

void SkipLog::add(const Instance& instance, std::uint64_t id, const std::string& reason) {
  constexpr std::size_t kMostKept = 10'000;
  if (!instance.stage().spec().is_batch()) {
    count_in_streak(instance, reason);
    limit_wasted_requests(instance, reason);
  }
  const std::scoped_lock lock(mutex_);
  if (items_.size() < kMostKept && !items_.contains(id)) {
    items_[id] = {.stage = instance.stage().spec().name, .reason = reason};
  }
}

}  // namespace funnel
