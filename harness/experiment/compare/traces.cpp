#include "experiment/compare/traces.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "core/analysis/statistics.hpp"
#include "targets/trace/trace_reader.hpp"
#include "targets/trace/trace_text.hpp"

namespace funnel {

namespace {

ExplainedTrace explained(const LabelledFile& given) {
  const Trace trace = read_trace(given.file);
  std::optional<StepAnalysis> steps = analyse_trace(trace);
  if (!steps) {
    reject(given.file +
           ": the trace has no GPU events, and next to no operators on the CPU. Record some whole "
           "steps, with activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA].");
  }
  return {given.label, given.file, trace.rank, trace.world_size, std::move(*steps)};
}

Throughput step_rate(const ExplainedTrace& trace) {
  if (trace.steps.steps == 0) {
    reject(trace.file +
           ": the trace marks no steps, so it has no rate to compare. Record with a schedule, and "
           "call the profiler's step().");
  }
  std::vector<Fraction> steps;
  steps.reserve(trace.steps.step_seconds.size());
  for (const double seconds : trace.steps.step_seconds) {
    steps.push_back({seconds, 1});
  }
  Throughput rate{.items_per_second = 1 / trace.steps.seconds, .rounds = steps.size()};
  if (steps.size() >= kRunsForSpread) {
    rate.margin = pooled_ratio(steps).margin;
  }
  return rate;
}

}  // namespace

bool are_traces(const std::vector<std::string>& arguments, const std::vector<std::string>& prices) {
  std::vector<std::string> others;
  for (const std::string& argument : arguments) {
    const std::string file = labelled_file(argument).file;
    if (access(file.c_str(), R_OK) != 0) {
      reject(fmt::format("cannot read {}: {}", file, errno_text()));
    }
    if (!is_trace_file(file)) {
      others.push_back(argument);
    }
  }
  if (others.size() == arguments.size()) {
    return false;
  }
  if (!others.empty()) {
    reject(others.front() +
           " is no trace of PyTorch's profiler. Give only traces, or only results.");
  }
  if (!prices.empty()) {
    reject("--price goes with results, and these are traces.");
  }
  return true;
}

std::vector<ExplainedTrace> explain_traces(const std::vector<std::string>& arguments) {
  std::vector<ExplainedTrace> traces;
  traces.reserve(arguments.size());
  for (const std::string& argument : arguments) {
    traces.push_back(explained(labelled_file(argument)));
  }
  const auto name_of = [](const ExplainedTrace& trace) {
    return std::filesystem::path(trace.file).filename().string();
  };
  for (ExplainedTrace& trace : traces) {
    if (trace.label.empty()) {
      const bool is_unique = std::ranges::count(traces, name_of(trace), name_of) == 1;
      trace.label = is_unique ? name_of(trace) : trace.file;
    }
  }
  return traces;
}

std::optional<LastRank> last_rank(std::span<const ExplainedTrace> traces) {
  std::set<std::optional<int>> ranks;
  std::vector<double> shares;
  for (const ExplainedTrace& trace : traces) {
    ranks.insert(trace.rank);
    shares.push_back(trace.steps.in_collectives);
  }
  if (traces.size() < 2 || ranks.size() < traces.size() || ranks.contains(std::nullopt) ||
      std::ranges::max(shares) <= 0) {
    return std::nullopt;
  }
  const auto least = std::ranges::min_element(shares);
  const auto count = static_cast<double>(shares.size());
  return LastRank{static_cast<std::size_t>(least - shares.begin()),
                  (mean_of(shares) - *least) * count / (count - 1)};
}

TraceComparison compare_traces(std::span<const ExplainedTrace> traces,
                               const std::optional<double>& percent) {
  TraceComparison comparison;
  if (percent) {
    comparison.gate = Gate{.percent = *percent, .points = traces.size() - 1};
  }
  const Throughput base = step_rate(traces.front());
  for (const ExplainedTrace& other : traces.subspan(1)) {
    const Throughput rate = step_rate(other);
    const RateRatio& ratio = comparison.ratios.emplace_back(ratio_of({&base, 1}, {&rate, 1}, {}));
    if (comparison.gate) {
      comparison.gate->judge(other.label, {}, ratio.value, ratio.interval(comparison.gate->points),
                             "");
    }
  }
  return comparison;
}

}  // namespace funnel
