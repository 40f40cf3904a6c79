#include "result/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/repeats.hpp"
#include "analysis/scaling.hpp"
#include "result/dataset_record.hpp"
#include "util/text.hpp"

namespace funnel {

namespace {

void add_skipped(std::vector<SkippedItem>& known, const std::vector<SkippedItem>& found) {
  known.insert(known.end(), found.begin(), found.end());
  std::ranges::stable_sort(known, {}, &SkippedItem::path);
  known.erase(std::ranges::unique(known, {}, &SkippedItem::path).begin(), known.end());
}

Warning skipped_warning(const std::vector<SkippedItem>& skipped) {
  constexpr std::size_t kMostNamed = 5;
  std::string message = fmt::format(
      "{} skipped and left out of the rates:",
      skipped.size() == 1 ? "1 item was" : fmt::format("{} items were", skipped.size()));
  for (std::size_t index = 0; index < std::min(skipped.size(), kMostNamed); ++index) {
    message += fmt::format("\n{}: {}", skipped[index].path, skipped[index].reason);
  }
  if (skipped.size() > kMostNamed) {
    message += "\nThe result's dataset.skipped lists the rest.";
  }
  return {kItemsSkipped, message};
}

// Only points with as many threads are set against each other, since busy cores slow each other.
std::optional<Warning> drift_warning(const Result& result) {
  constexpr double kNotableDrift = 1.15;
  std::map<int, std::vector<const PointResult*>> by_threads;
  for (const PointResult& point : result.points) {
    if (point.analysis && point.analysis->measured.reference_seconds &&
        point.analysis->bottleneck.resource == "cpu") {
      by_threads[point.analysis->workers()].push_back(&point);
    }
  }
  const auto seconds = [](const PointResult* point) {
    return *point->analysis->measured.reference_seconds;
  };
  for (const auto& [workers, points] : by_threads) {
    const auto [fastest, slowest] = std::ranges::minmax(points, {}, seconds);
    if (const double drift = seconds(slowest) / seconds(fastest); drift > kNotableDrift) {
      return Warning{
          kSpeedDrifted,
          fmt::format("The machine itself ran {:.0f}% faster during {} than during {}, so a "
                      "difference between points may be drift. --repeat 5 evens it out.",
                      (drift - 1) * 100, params_text(fastest->params),
                      params_text(slowest->params))};
    }
  }
  return std::nullopt;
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

// Of stored rounds only the rates are left, so all count alike.
Throughput with_stored_runs(const PointResult& point) {
  std::vector<Round> rounds;
  rounds.reserve(point.rounds.size());
  for (const ItemTimes& times : point.rounds) {
    rounds.push_back(
        {.pipeline = {
             .items = 1 / times.real, .seconds = 1, .cpu_seconds = times.cpu, .cpu_items = 1}});
  }
  const Throughput all = measured_throughput(rounds);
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

}  // namespace

int PointResult::axis(const std::string& key) const {
  const auto found = params.find(key);
  const auto* value = found == params.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  return value == nullptr ? 0 : static_cast<int>(*value);
}

std::string status_of(const PointResult& point) {
  if (point.was_run()) {
    return point.analysis ? "ok" : "failed";
  }
  return point.forecast ? "predicted" : "not_run";
}

void warn_once(Result& result, const Warning& warning) {
  if (std::ranges::count(result.run_warnings, warning) == 0) {
    result.run_warnings.push_back(warning);
  }
}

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

Candidate candidate_of(const PointResult& measured, std::size_t index) {
  return {.point = index,
          .items_per_second = measured.analysis->bounded().items_per_second,
          .workers = measured.analysis->workers(),
          .threads = measured.axis("threads"),
          .batch_size = measured.axis("batch_size")};
}

std::vector<std::vector<Candidate>> workloads_of(const Result& result) {
  std::vector<std::vector<Candidate>> workloads;
  std::map<Params, std::size_t> places;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    const PointResult& point = result.points[index];
    if (!point.analysis) {
      continue;
    }
    const std::size_t place = places.try_emplace(point.workload, places.size()).first->second;
    workloads.resize(places.size());
    workloads[place].push_back(candidate_of(point, index));
  }
  return workloads;
}

std::vector<std::size_t> best_by_workload(const Result& result) {
  std::vector<std::size_t> best;
  for (const std::vector<Candidate>& workload : workloads_of(result)) {
    best.push_back(best_of(workload).point);
  }
  return best;
}

std::size_t lowest_rate_among(std::span<const std::size_t> points, const Result& result) {
  return std::ranges::min(points, {}, [&result](std::size_t point) {
    return result.points[point].analysis->measured.items_per_second;
  });
}

std::optional<int> largest_batch_that_fitted(const PointResult& point, const Result& result) {
  std::optional<int> largest;
  for (const PointResult& other : result.points) {
    Params settings = other.params;
    settings["batch_size"] = point.axis("batch_size");
    if (other.analysis && settings == point.params) {
      largest = std::max(largest.value_or(0), other.axis("batch_size"));
    }
  }
  return largest;
}

std::vector<Warning> warnings_of(const Result& result) {
  std::vector<Warning> warnings = result.run_warnings;
  if (!result.dataset.skipped.empty()) {
    warnings.push_back(skipped_warning(result.dataset.skipped));
  }
  if (const std::optional<Warning> drift = drift_warning(result)) {
    warnings.push_back(*drift);
  }
  struct Raised {
    std::string message;
    std::size_t first_point = 0;
    std::set<std::size_t> points;
  };
  std::map<std::string, Raised> by_id;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (const std::optional<Analysis>& analysis = result.points[index].analysis) {
      for (const Warning& warning : analysis->warnings) {
        by_id.try_emplace(warning.id, Raised{warning.message, index})
            .first->second.points.insert(index);
      }
    }
  }
  for (const auto& [id, raised] : by_id) {
    const std::string first = params_text(result.points[raised.first_point].params);
    std::string where;
    if (result.points.size() > 1) {
      where = raised.points.size() == 1
                  ? fmt::format(" (At {}.)", first)
                  : fmt::format(" (At {} of {} points, first at {}.)", raised.points.size(),
                                result.points.size(), first);
    }
    warnings.push_back({id, raised.message + where});
  }
  return warnings;
}

std::string stopped_text(const Result& result) {
  const std::size_t run = std::ranges::count_if(result.points, &PointResult::was_run);
  if (result.advice) {
    return "The trials were stopped before their end.";
  }
  if (result.repeat > 1 && run == result.planned_points) {
    return fmt::format("The sweep was stopped before the end of its {} runs.", result.repeat);
  }
  return fmt::format("The sweep was stopped after {} of {} points.", run, result.planned_points);
}

std::string ranks_text(const Result& result) {
  return counted(static_cast<double>(result.ranks.size()), "rank") + " on " +
         counted(static_cast<double>(std::ranges::count(result.ranks, 0, &Rank::local_rank)),
                 "host");
}

std::string rank_name(std::size_t rank, const Result& result) {
  return fmt::format(
      "rank {}{}", rank,
      rank < result.ranks.size() ? " on " + result.ranks[rank].machine.hostname : "");
}

std::string params_text(const Params& params) {
  std::vector<std::string> parts;
  if (const auto size = params.find("image_size"); size != params.end()) {
    parts.push_back("size " + to_text(size->second));
  }
  if (const auto batch = params.find("batch_size"); batch != params.end()) {
    parts.push_back("batch " + to_text(batch->second));
  }
  if (const auto threads = params.find("threads"); threads != params.end()) {
    const std::string count = to_text(threads->second);
    parts.push_back(count + (count == "1" ? " thread" : " threads"));
  }
  for (const auto& [key, value] : params) {
    if (key == kBenchmarkName) {
      parts.push_back(to_text(value));
    } else if (key != "image_size" && key != "batch_size" && key != "threads") {
      parts.push_back(key + "=" + to_text(value));
    }
  }
  return join(parts, ", ");
}

}  // namespace funnel
