#pragma once

#include <algorithm>

namespace funnel {

// Sums over the times that items took.
struct Durations {
  double count = 0;
  double seconds = 0;
  double squares = 0;

  void add(double item_seconds) { *this += {1, item_seconds, item_seconds * item_seconds}; }
  Durations& operator+=(const Durations& other) {
    count += other.count;
    seconds += other.seconds;
    squares += other.squares;
    return *this;
  }

  [[nodiscard]] double mean() const { return count > 0 ? seconds / count : 0; }
  // The mean time per item, weighted by time, so that rare slow items count in full.
  [[nodiscard]] double weighted_mean() const { return seconds > 0 ? squares / seconds : 0; }
  [[nodiscard]] double variance() const {
    return std::max(0.0, mean() * (weighted_mean() - mean()));
  }
};

}  // namespace funnel
