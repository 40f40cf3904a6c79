// What several independent runs of one point add up to.
#pragma once

#include <span>

#include "core/analysis/throughput.hpp"
#include "core/spec/measurement.hpp"

namespace funnel {

// One measurement with all the runs' rounds. What cannot be added up is the last run's.
Measurement joined(std::span<const Measurement> runs);

// Rounds within a run agree better than runs do, so the interval must cover the runs' spread.
Throughput across_runs(Throughput of_all_rounds, std::span<const Throughput> runs);

// For two runs or more whose rounds are no longer at hand.
Throughput pooled_runs(std::span<const Throughput> runs);

}  // namespace funnel
