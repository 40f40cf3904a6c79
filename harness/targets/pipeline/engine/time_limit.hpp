// How long a point may take, given how its measurement stands.
#pragma once

#include <string>

#include "core/analysis/throughput.hpp"
#include "core/spec/point_spec.hpp"

namespace funnel {

struct Standing {
  Throughput rate;
  double counted_items = 0;
  // How long the counted workers take to finish one item or batch each.
  double lap_seconds = 0;
  // Of the items' times alone: the standard deviation over the mean.
  double item_variation = 0;
};

struct TimeLimit {
  // For all of the point's cycles. Zero once it is precise.
  double seconds = 0;
  // Why it is more than max_seconds, for the progress line. Empty if it is not.
  std::string reason;
};

bool is_precise(const Throughput& rate, const MeasureSettings& settings);

TimeLimit time_limit(const Standing& standing, const MeasureSettings& settings);

}  // namespace funnel
