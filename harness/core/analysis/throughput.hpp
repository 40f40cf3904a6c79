#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/spec/measurement.hpp"

namespace funnel {

inline constexpr std::size_t kRoundsForInterval = 5;

struct Throughput {
  double items_per_second = 0;
  // The 95% interval, and half its width as a share of the rate.
  std::optional<double> low;
  std::optional<double> high;
  std::optional<double> margin;
  std::size_t rounds = 0;
  double cpu_seconds_per_item = 0;
  // Of the wall time: what Funnel itself added, and took out again.
  double untimed_share = 0;
  // The time of the reference work meanwhile.
  std::optional<double> reference_seconds;

  // Sets the interval too.
  void set_margin(double share);
  [[nodiscard]] Throughput times(double factor) const;
};

// Whether both have margins, and lie further apart than those.
bool clearly_differ(const Throughput& one, const Throughput& other);

// From the pipeline's own windows.
Throughput measured_throughput(std::span<const Round> rounds);

}  // namespace funnel
