#include "targets/pipeline/engine/window_counter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace funnel {

WindowCounter::WindowCounter(const WindowPlan& plan, int workers, Clock clock)
    : plan_(plan),
      lap_(workers),
      clock_(clock),
      first_due_(clock() + plan.ramp_seconds),
      due_(first_due_) {}

bool WindowCounter::count(std::size_t items) {
  if (items != 1) {
    more_items_ += items - 1;
  }
  if (++completions_ % lap_ != 0 || clock_() < due_) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  // Read again, since this thread may have lost its core meanwhile.
  const std::uint64_t completions = completions_;
  const Edge edge{completions, clock_(), completions + more_items_};
  if (edge.time < due_ || (!edges_.empty() && edge.completions == edges_.back().completions)) {
    return false;
  }
  edges_.push_back(edge);
  open_ = !is_closed();
  if (is_closed()) {
    due_ = std::numeric_limits<double>::infinity();
    closed_.notify_all();
    return true;
  }
  if (plan_.seconds > 0) {
    // At fixed times from the start, so that windows keep in phase with a CPU quota's periods.
    due_ =
        first_due_ + (std::ceil(((edge.time - first_due_) / plan_.seconds) + 0.5) * plan_.seconds);
  }
  return false;
}

void WindowCounter::abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  closed_.notify_all();
}

void WindowCounter::wait_until_closed() {
  std::unique_lock lock(mutex_);
  closed_.wait(lock, [this] { return is_closed() || abandoned_; });
}

void WindowCounter::reopen() {
  const std::scoped_lock lock(mutex_);
  if (is_closed()) {
    edges_.pop_back();
    due_ = 0;
    open_ = true;
  }
}

std::vector<Window> WindowCounter::windows() const {
  constexpr double kClockStep = 1e-9;
  std::vector<Window> windows;
  for (std::size_t end = 1; end < edges_.size(); ++end) {
    windows.push_back({static_cast<double>(edges_[end].items - edges_[end - 1].items),
                       std::max(edges_[end].time - edges_[end - 1].time, kClockStep)});
  }
  return windows;
}

}  // namespace funnel
