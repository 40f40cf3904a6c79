// The decision of --fail-if-slower.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "experiment/compare/comparison.hpp"

namespace funnel {

struct GateFinding {
  std::string label;
  Params params;
  // "slower", "failed" or "vanished" trip the gate; "unclear" does not.
  std::string reason;
  std::string detail;
};

struct Gate {
  double percent = 0;
  std::size_t points = 0;
  ThreadsAre threads_are = ThreadsAre::threads;
  std::vector<GateFinding> trips;
  // Points that may be past the threshold, for all that the runs show.
  std::vector<GateFinding> doubts;

  // Files one point under the trips or the doubts, if it belongs there.
  void judge(const std::string& label, const Params& params, double ratio, const Interval& interval,
             const std::string& remark);
  // A gate that compared no points fails.
  [[nodiscard]] bool passed() const { return trips.empty() && points > 0; }
};

// percent is of the base's throughput.
Gate gate_of(std::span<const Comparison> comparisons, double percent);

}  // namespace funnel
