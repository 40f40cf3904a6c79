#include "results/file/rows.hpp"

#include <algorithm>

namespace funnel {

namespace {

// Tools that read these files take logarithms and ratios, and the aggregates take squares.
double positive(double seconds) { return std::clamp(seconds, 1e-9, 1e30); }

}  // namespace

std::vector<Series> series_of(const Result& result) {
  std::vector<Series> series;
  for (const PointResult& point : result.points) {
    if (!point.analysis) {
      continue;
    }
    std::string keys;
    for (const auto& [key, value] : point.params) {
      keys += "/" + key + ":" + to_text(value);
    }
    const Throughput& measured = point.analysis->measured;
    Series pipeline{
        .name = "pipeline" + keys,
        .pooled = {1 / measured.items_per_second, positive(measured.cpu_seconds_per_item)},
        .emulated = point.analysis->emulated()};
    for (const ItemTimes& round : point.rounds) {
      pipeline.rounds.push_back({round.real, positive(round.cpu)});
    }
    series.push_back(std::move(pipeline));
    for (const StageCost& stage : point.analysis->stages) {
      if (stage.items_per_second < 1e-30 || stage.items_per_second > 1e30) {
        continue;  // a stored stage may lack a real rate, and so a time
      }
      series.push_back({.name = "stage/" + stage.record.name + keys,
                        .pooled = {1 / stage.items_per_second, positive(stage.loaded_cpu)},
                        .emulated = stage.record.emulated});
    }
  }
  return series;
}

}  // namespace funnel
