#include "runtime/engine/skip_log.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace funnel {

void SkipLog::add(const Instance& instance, const Packet& packet) {
  constexpr std::size_t kMostKept = 10'000;
  constexpr std::uint64_t kLongestStreak = 20'000;
  const std::string& stage = instance.stage().spec().name;
  if (++streak_ > kLongestStreak) {
    throw Error(ErrorKind::failed,
                fmt::format("{} items in a row were skipped; the last: {}", kLongestStreak,
                            instance.skip_reason()),
                stage);
  }
  const std::scoped_lock lock(mutex_);
  if (items_.size() < kMostKept && !items_.contains(packet.ids[0])) {
    items_[packet.ids[0]] = {.stage = stage, .reason = instance.skip_reason()};
  }
}

}  // namespace funnel
