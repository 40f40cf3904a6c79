#include "views/compare/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "experiment/compare/standings.hpp"
#include "results/result/warnings.hpp"

namespace funnel::reporting {

namespace {

void add_new(const std::vector<Warning>& found, std::vector<Warning>& known) {
  for (const Warning& warning : found) {
    if (std::ranges::count(known, warning) == 0) {
      known.push_back(warning);
    }
  }
}

Analysis pooled_analysis(const PooledPoint& point) {
  Analysis analysis = point.typical();
  if (analysis.scaling && point.sources.size() > 1) {
    analysis.scaling->paced = point.pooled.times(analysis.scaling->paced.items_per_second /
                                                 analysis.measured.items_per_second);
  }
  analysis.measured = point.pooled;
  // The same mean as the rate's, so that the error is still the prediction's own.
  if (point.sources.size() > 1) {
    double logs = 0;
    for (const PointResult* source : point.sources) {
      logs += std::log(source->analysis->predicted);
    }
    analysis.predicted = std::exp(logs / static_cast<double>(point.sources.size()));
  }
  return analysis;
}

std::optional<Throughput> pooled_items(const PooledPoint& point) {
  const PointResult& first = *point.sources.front();
  if (!first.counted_items || point.sources.size() == 1) {
    return first.counted_items;
  }
  return point.pooled.times(first.counted_items->items_per_second /
                            first.analysis->measured.items_per_second);
}

}  // namespace

Subject::Subject(const Side& pooled) : side(&pooled), result(pooled.first()) {
  std::map<std::string, PointFailure> failures;
  for (const StoredResult& file : pooled.files) {
    for (const PointResult& point : file.result.points) {
      if (point.failure) {
        failures[point.failure->message] = *point.failure;
      }
    }
    add_new(warnings_of(file.result), warnings);
    add_new(run_warnings_of(file.result), run_warnings);
  }
  result.points.clear();
  for (const PooledPoint& point : pooled.points) {
    result.points.push_back({.params = point.params, .workload = point.workload});
    result.points.back().params.insert(point.agreed.begin(), point.agreed.end());
    if (!point.error && point.runs.empty()) {
      result.points.back().forecast = point.forecast;
    }
    if (point.error) {
      result.points.back().failure = failures[*point.error];
    } else if (point.is_measured()) {
      result.points.back().analysis = pooled_analysis(point);
      result.points.back().runs = point.runs;
      result.points.back().counted_items = pooled_items(point);
    }
  }
  if (!result.plain_benchmarks) {
    best = best_by_workload(result);
  }
}

const PointResult& Subject::point(const PooledPoint& pooled) const {
  return result.points[&pooled - side->points.data()];
}

KeyFigures Subject::costs(std::size_t index) const {
  const Standing standing = standing_of(*side, side->points[index]);
  if (!standing.cost_per_million) {
    return {};
  }
  const Analysis& analysis = *result.points[index].analysis;
  return {{fmt::format("Per million {}s{}", analysis.item(), analysis.emulation_mark()),
           dollars_text(*standing.cost_per_million),
           fmt::format("at {} an hour{}", dollars_text(*side->price),
                       standing.has_notable_epoch()
                           ? "; " + dollars_text(*standing.cost_per_epoch) + " an epoch"
                           : "")}};
}

std::size_t Subject::failed_points() const {
  return std::ranges::count_if(result.points,
                               [](const PointResult& one) { return one.failure.has_value(); });
}

bool Subject::emulated() const {
  return std::ranges::any_of(result.points, [](const PointResult& one) {
    return one.analysis && one.analysis->emulated();
  });
}

std::string Subject::unit() const {
  if (result.plain_benchmarks) {
    return "iterations/s";
  }
  return best.empty() ? "items/s" : result.points[best.front()].analysis->unit();
}

}  // namespace funnel::reporting
