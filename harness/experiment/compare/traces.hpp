// Several traces: the ranks of one job, or the sides of a comparison.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/trace/step_analysis.hpp"
#include "experiment/compare/gate.hpp"

namespace funnel {

struct ExplainedTrace {
  std::string label;
  std::string file;
  std::optional<int> rank;
  std::optional<int> world_size;
  StepAnalysis steps;
};

// Of arguments as load_results takes them. Rejects a file that cannot be read, a mixture of traces
// and other files, and prices for traces.
bool are_traces(const std::vector<std::string>& arguments, const std::vector<std::string>& prices);
std::vector<ExplainedTrace> explain_traces(const std::vector<std::string>& arguments);

// A collective ends for all ranks together, so the one that comes last spends least time in it.
// That needs no common clock.
struct LastRank {
  // Into the traces.
  std::size_t index = 0;
  // How much more of their time the others spend in collectives, on average.
  double others_wait = 0;
};

// Nothing unless they are different ranks, and show collectives.
std::optional<LastRank> last_rank(std::span<const ExplainedTrace> traces);

struct TraceComparison {
  // Of the steps a second: each trace but the first, over the first.
  std::vector<RateRatio> ratios;
  std::optional<Gate> gate;
};

// Rejects a trace that marks no steps.
TraceComparison compare_traces(std::span<const ExplainedTrace> traces,
                               const std::optional<double>& percent);

}  // namespace funnel
