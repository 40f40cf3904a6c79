#include "results/result/recording.hpp"

#include <algorithm>

#include "core/analysis/repeats.hpp"
#include "core/analysis/scaling.hpp"
#include "results/result/warnings.hpp"

namespace funnel {

namespace {

void add_skipped(std::vector<SkippedItem>& known, const std::vector<SkippedItem>& found) {
  known.insert(known.end(), found.begin(), found.end());
  std::ranges::stable_sort(known, {}, &SkippedItem::path);
  known.erase(std::ranges::unique(known, {}, &SkippedItem::path).begin(), known.end());
}

Analysis analysis_for(const Measurement& measurement, const Result& result) {
  if (result.ranks.empty()) {
    return analyse(measurement, {result.machine.usable_cores, result.machine.affinity_cpus});
  }
  std::vector<Hardware> hardware;
  std::vector<std::string> names;
  for (const Rank& rank : result.ranks) {
    hardware.push_back({rank.cores, rank.machine.affinity_cpus, rank.sharers});
    names.push_back(rank_name(names.size(), result));
  }
  return analyse_ranks(measurement, hardware, names);
}

// Stored rounds have only their rates, so all get the same weight.
Throughput with_stored_runs(const PointResult& point) {
  std::vector<Round> rounds;
  rounds.reserve(point.rounds.size());
  for (const ItemTimes& times : point.rounds) {
    rounds.push_back(
        {.pipeline = {
             .items = 1 / times.real, .seconds = 1, .cpu_seconds = times.cpu, .cpu_items = 1}});
  }
  Throughput all = measured_throughput(rounds);
  all.untimed_share = point.analysis->measured.untimed_share;
  return all.times(pooled_runs(point.runs).items_per_second / all.items_per_second);
}

// Every interval must cover the spread between runs.
void record_runs(PointResult& point, std::span<const Measurement> runs, std::size_t stored_runs) {
  Analysis& analysis = *point.analysis;
  point.runs.resize(stored_runs);
  for (const Measurement& run : runs) {
    point.runs.push_back(total_throughput(run));
  }
  const double new_rate = analysis.measured.items_per_second;
  analysis.measured =
      across_runs(stored_runs > 0 ? with_stored_runs(point) : analysis.measured, point.runs);
  for (std::size_t rank = 0; rank < analysis.ranks.size(); ++rank) {
    std::vector<Throughput> own;
    own.reserve(runs.size());
    for (const Measurement& run : runs) {
      own.push_back(measured_throughput(run.of_rank(rank).rounds));
    }
    analysis.ranks[rank].measured = across_runs(analysis.ranks[rank].measured, own);
  }
  if (analysis.scaling) {
    analysis.scaling->paced =
        analysis.scaling->paced.times(analysis.measured.items_per_second / new_rate);
    const auto slowest = std::ranges::min_element(
        analysis.ranks, {}, [](const Analysis& rank) { return rank.measured.items_per_second; });
    if (slowest->measured.margin) {
      analysis.scaling->paced.set_margin(*slowest->measured.margin);
    }
  }
}

// Keeps the first description, and the first times of its items.
void record_dataset(Result& result, std::size_t point, const Measurement& measurement) {
  DatasetSummary& dataset = result.dataset;
  if (!dataset.info) {
    dataset.info = measurement.dataset;
  }
  if (!dataset.item_times && measurement.survey) {
    dataset.item_times = measurement.survey;
    dataset.timed_point = point;
  }
}

}  // namespace

void record(Result& result, std::size_t point, std::span<const Measurement> runs,
            std::size_t stored_runs) {
  const Measurement measurement = joined(runs);
  PointResult& target = result.points[point];
  target.analysis = analysis_for(measurement, result);
  target.forecast.reset();
  target.failure.reset();
  std::size_t stored_rounds = 0;
  for (const Throughput& run : std::span(target.runs).first(stored_runs)) {
    stored_rounds += run.rounds;
  }
  target.rounds.resize(std::min(stored_rounds, target.rounds.size()));
  for (const Round& round : total_rounds(measurement)) {
    const PipelineRound& timed = round.pipeline;
    target.rounds.push_back({timed.seconds / timed.items, timed.cpu_seconds / timed.cpu_items});
  }
  if (result.repeat > 1) {
    record_runs(target, runs, stored_runs);
  }
  // A source without a profile may have data of its own, which differs from point to point.
  if (result.dataset.info && measurement.dataset && measurement.dataset->profile &&
      !result.dataset.info->is_same_as(*measurement.dataset)) {
    warn_once(result, {"dataset_changed",
                       "The dataset was not the same at every point, so they may not have done the "
                       "same work. The result describes it as it was at first."});
  }
  record_dataset(result, point, measurement);
  if (measurement.dataset && measurement.dataset->ignores_path && result.dataset.path) {
    if (!result.dataset.synthetic) {
      result.run_warnings.push_back(
          {"dataset_unused", measurement.stages.front().name +
                                 " has data of its own, so the figures say nothing about " +
                                 *result.dataset.path + "."});
    }
    result.dataset.path.reset();
    result.dataset.synthetic = false;
  }
  add_skipped(result.dataset.skipped, measurement.skipped);
}

}  // namespace funnel
