#pragma once

#include <algorithm>
#include <cstdint>

#include "base/random.hpp"

namespace funnel::sampling {

// Chooses the pauses between rounds of samples, so that they stay within a small share of the
// cores.
class Pacer {
 public:
  // A larger machine runs more workers, and can spare more for them.
  explicit Pacer(double cores) : scale_(std::clamp(cores / 2, 0.5, 8.0)) {}

  // After a round that took this much CPU time, at this many seconds since the start.
  double pause_after(double cpu_seconds, double age) {
    // A short job needs its samples soon, and a long one gets enough anyway.
    const double share =
        std::max(kLateShare, kEarlyShare * kEarlySeconds / std::max(age, kEarlySeconds));
    // Smoothed, so that what one sample saw has little say in when the next is taken.
    usual_cost_ += (cpu_seconds - usual_cost_) * (rounds_ < 8 ? 0.5 : 0.125);
    // Uneven, so that the samples do not keep step with a periodic job.
    const double factor = 0.5 + (static_cast<double>(mix(0, rounds_++) >> 11U) * 0x1p-53);
    return factor * std::max(kShortestPause, usual_cost_ / (scale_ * share));
  }

 private:
  static constexpr double kShortestPause = 0.01;
  static constexpr double kEarlySeconds = 20;
  static constexpr double kEarlyShare = 0.02;
  static constexpr double kLateShare = 0.005;

  double scale_;
  double usual_cost_ = 0;
  std::uint64_t rounds_ = 0;
};

}  // namespace funnel::sampling
