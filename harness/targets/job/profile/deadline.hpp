#pragma once

#include <algorithm>

#include "base/clock.hpp"
#include "base/interrupt.hpp"

namespace funnel {

// The end of a wait for a script to stop. Ctrl-C brings it forward.
class Deadline {
 public:
  explicit Deadline(double seconds) : end_(wall_seconds() + seconds) {}

  bool has_passed() {
    constexpr double kSecondsAfterInterrupt = 2;
    if (is_interrupted()) {
      end_ = std::min(end_, wall_seconds() + kSecondsAfterInterrupt);
    }
    return wall_seconds() > end_;
  }

 private:
  double end_;
};

}  // namespace funnel
