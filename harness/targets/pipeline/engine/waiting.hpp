#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "base/clock.hpp"

namespace funnel {

// A worker's view of a running pipeline: whether to pause, and how long it has been idle.
struct Waiter {
  const std::atomic<bool>* pausing = nullptr;
  double idle_seconds = 0;
  bool has_waited = false;

  // Sleeps until ready() holds. False if the pipeline pauses first.
  template <typename Ready>
  bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal, Ready ready) {
    if (!ready()) {
      const double start = wall_seconds();
      signal.wait(lock, [&] { return ready() || *pausing; });
      idle_seconds += wall_seconds() - start;
      has_waited = true;
    }
    return ready();
  }
};

}  // namespace funnel
