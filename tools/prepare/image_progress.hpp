#pragma once

#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/progress.hpp"

namespace funnel::prepare {

// Counts images, in steps that are fine on a terminal and few in a log.
class ImageProgress {
 public:
  ImageProgress(std::size_t images, double seconds)
      : progress_(images, std::max(seconds, 0.001) / static_cast<double>(images)), left_(images) {
    const double steps = isatty(STDERR_FILENO) != 0 ? std::clamp(seconds * 2, 1.0, 1000.0)
                                                    : std::clamp(seconds / 10, 1.0, 20.0);
    step_ = (images / static_cast<std::size_t>(steps)) + 1;
    start_step();
  }

  void count_one() {
    if (--left_in_step_ == 0) {
      progress_.finish_step("done");
      start_step();
    }
  }

  void tick() {
    if (const double now = wall_seconds(); now - drawn_at_ > 0.1) {
      drawn_at_ = now;
      progress_.tick("");
    }
  }

 private:
  void start_step() {
    left_in_step_ = std::min(step_, left_);
    left_ -= left_in_step_;
    progress_.start_step("images", left_in_step_);
  }

  Progress progress_;
  std::size_t left_;
  std::size_t step_;
  std::size_t left_in_step_ = 0;
  double drawn_at_ = 0;
};

}  // namespace funnel::prepare
