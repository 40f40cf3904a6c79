#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "engine/hold.hpp"
#include "util/clock.hpp"

namespace funnel {

// How many completions to let pass while workers get going, and how many to time after those.
struct WindowSize {
  std::uint64_t ramp = 0;
  std::uint64_t counted = 1;
  // Workers in step finish this many at once.
  std::uint64_t burst = 1;
};

// Times a run of completions from one completion to another. Both ends catch the other workers
// part-way through an item, so neither filling nor draining is counted.
class Window {
 public:
  // A completion may be counted in parts, which add up to this.
  static constexpr std::uint64_t kWhole = 1024;

  // With peers, it stays open once it is full, for as long as a Hold says.
  explicit Window(WindowSize size, Peers* peers = nullptr)
      : opens_at_(size.ramp * kWhole),
        closes_at_((size.ramp + size.counted) * kWhole),
        step_(size.burst * (1 + (size.counted / size.burst / kStepsInWindow)) * kWhole) {
    if (peers != nullptr) {
      hold_.emplace(*peers);
    }
  }

  // Call when a worker starts. Without a ramp, the first call opens the window.
  void start() {
    double unset = 0;
    if (opens_at_ == 0) {
      opened_.time.compare_exchange_strong(unset, wall_seconds());
    }
  }

  // True for the call that closes the window.
  bool count(std::uint64_t parts = kWhole) {
    const std::uint64_t after = done_ += parts;
    const auto crosses = [&](std::uint64_t threshold, Edge& edge) {
      const bool crossed = after - parts < threshold && after >= threshold;
      if (crossed) {
        edge.time = wall_seconds();
        edge.parts = after;
      }
      return crossed;
    };
    crosses(opens_at_, opened_);
    return hold_ ? after >= closes_at_ && extend(after, parts) : crosses(closes_at_, closed_);
  }

  [[nodiscard]] bool closed() const { return hold_ ? released_.load() : done_ >= closes_at_; }

  // Read these once the workers have stopped.
  [[nodiscard]] double completions() const {
    return static_cast<double>(closed_.parts - opened_.parts) / kWhole;
  }
  [[nodiscard]] double seconds() const {
    constexpr double kClockStep = 1e-9;
    return closed_.time > opened_.time ? closed_.time - opened_.time : kClockStep;
  }

 private:
  static constexpr std::uint64_t kStepsInWindow = 32;

  struct Edge {
    std::atomic<double> time = 0;
    std::atomic<std::uint64_t> parts = 0;
  };

  // Moves the window's end on by whole steps.
  bool extend(std::uint64_t after, std::uint64_t parts) {
    const bool fills = after - parts < closes_at_;
    if (!fills && (after - closes_at_) / step_ == (after - parts - closes_at_) / step_) {
      return false;
    }
    const double now = wall_seconds();
    const std::scoped_lock lock(mutex_);
    if (hold_->is_counting() && after > closed_.parts) {
      closed_.time = now;
      closed_.parts = after;
    }
    hold_->advance();
    released_ = hold_->is_over();
    return released_;
  }

  std::uint64_t opens_at_;
  std::uint64_t closes_at_;
  std::uint64_t step_;
  std::optional<Hold> hold_;
  std::mutex mutex_;
  std::atomic<bool> released_ = false;
  std::atomic<std::uint64_t> done_ = 0;
  Edge opened_;
  Edge closed_;
};

}  // namespace funnel
