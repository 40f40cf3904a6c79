#include "targets/pipeline/engine/first_touch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"

namespace funnel {

namespace {

bool stands_out(double seconds, double other, double another) {
  return seconds > (1.25 * std::max(other, another)) + 200e-6;
}

}  // namespace

std::optional<Warning> find_slow_first_touch(
    const std::function<std::optional<Fetches>()>& fetch_next, std::uint64_t most_items,
    double seconds) {
  constexpr int kLeastSlowItems = 4;
  int items = 0;
  int slow_first = 0;
  // Noise slows the last fetch as often as the first, so compare the two.
  int slow_last = 0;
  double first_seconds = 0;
  double later_seconds = 0;
  double extra_seconds = 0;
  const double end = wall_seconds() + seconds;
  for (std::uint64_t tried = 0; tried < most_items; ++tried) {
    const bool looks_slow = slow_first == items && items < kLeastSlowItems;
    if (wall_seconds() > end && !looks_slow) {
      break;
    }
    if (const std::optional<Fetches> fetches = fetch_next()) {
      const auto [first, second, third] = *fetches;
      ++items;
      first_seconds += first;
      later_seconds += (second + third) / 2;
      slow_last += stands_out(third, first, second) ? 1 : 0;
      if (stands_out(first, second, third)) {
        ++slow_first;
        extra_seconds += first - ((second + third) / 2);
      }
    }
  }
  if (slow_first < kLeastSlowItems + (3 * slow_last) || first_seconds < 1.1 * later_seconds) {
    return std::nullopt;
  }
  return Warning{
      kSlowFirstTouch,
      fmt::format(
          "The dataset is slow on first touch: {} of {} items took {:.1f} ms longer on their "
          "first fetch than on the next. Its storage, or the dataset itself, has a cache "
          "that Funnel cannot empty, so the rate depends on what was read before, and "
          "rises from point to point and from run to run. To measure later epochs, read the "
          "whole dataset once and run again.",
          slow_first, items, extra_seconds / slow_first * 1e3)};
}

}  // namespace funnel
