#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/units.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

Params without_threads(Params params) {
  params.erase("threads");
  return params;
}

std::vector<const PointResult*> along_threads(const PointResult& point, const Result& result) {
  const Params others = without_threads(point.params);
  std::vector<const PointResult*> found;
  for (const PointResult& other : result.points) {
    if (other.analysis && other.axis("threads") > 0 && without_threads(other.params) == others) {
      found.push_back(&other);
    }
  }
  std::ranges::stable_sort(found, {}, [](const PointResult* one) { return one->axis("threads"); });
  return found;
}

// The fastest point of each of the workload's curves, those of the fastest curves first.
std::vector<const PointResult*> curve_peaks(const PointResult& best, const Result& result) {
  const auto rate = [](const PointResult* one) { return one->analysis->measured.items_per_second; };
  std::map<Params, const PointResult*> fastest;
  for (const PointResult& point : result.points) {
    if (point.analysis && point.workload == best.workload && point.axis("threads") > 0) {
      const PointResult*& held = fastest[without_threads(point.params)];
      held = held == nullptr || rate(&point) > rate(held) ? &point : held;
    }
  }
  fastest.erase(without_threads(best.params));
  std::vector<const PointResult*> peaks{&best};
  for (const auto& [params, point] : fastest) {
    peaks.push_back(point);
  }
  std::ranges::stable_sort(peaks.begin() + 1, peaks.end(), std::greater{}, rate);
  return peaks;
}

std::string curve_name(const PointResult& point, const Result& result) {
  Params settings = without_threads(distinguishing(point.params, result));
  std::erase_if(settings, [&](const auto& param) { return point.workload.contains(param.first); });
  return params_text(settings);
}

Series prediction_series(const PointResult& best, const Result& result) {
  const std::string name = curve_name(best, result);
  Series series{.name = name.empty() ? "predicted" : name + ", predicted", .predicted = true};
  for (const PointResult* point : along_threads(best, result)) {
    if (point->analysis->predicted > 0) {
      series.samples.push_back(
          {{static_cast<double>(point->axis("threads"))}, {point->analysis->predicted}});
    }
  }
  return series;
}

std::optional<Level> gpu_level(const Analysis& analysis) {
  const auto gpu = std::ranges::find(analysis.limits, "gpu", &Limit::resource);
  if (gpu == analysis.limits.end()) {
    return std::nullopt;
  }
  return Level{fmt::format("{}: {}", resource_label(*gpu), rate_text(gpu->items_per_second)),
               gpu->items_per_second};
}

}  // namespace

Series threads_series(const PointResult& point, const Result& result) {
  Series series;
  for (const PointResult* other : along_threads(point, result)) {
    series.samples.push_back(
        {{static_cast<double>(other->axis("threads"))}, reading_of(other->analysis->measured)});
  }
  return series;
}

Figure threads_figure(const PointResult& best, const Result& result) {
  constexpr std::size_t kMostCurves = 4;
  if (along_threads(best, result).size() < 2) {
    return {};
  }
  const Analysis& analysis = *best.analysis;
  std::vector<const PointResult*> peaks = curve_peaks(best, result);
  const std::string left_out =
      peaks.size() > kMostCurves
          ? fmt::format(" These are the best {} of {} curves.", kMostCurves, peaks.size())
          : "";
  peaks.resize(std::min(peaks.size(), kMostCurves));

  const std::string threads = threads_title(threads_in(result));
  LineChart chart{.x_title = threads,
                  .y_title = analysis.unit(),
                  .ticks_at_samples = true,
                  .level = gpu_level(analysis)};
  Table numbers{{"settings", threads, analysis.unit(), "95% interval", "predicted", "slowest"},
                "lrrrrl"};
  for (const PointResult* peak : peaks) {
    const std::string name = curve_name(*peak, result);
    Series& series = chart.series.emplace_back(threads_series(*peak, result));
    series.name = name.empty() ? "measured" : name;
    series.look = chart.series.size() - 1;
    for (const PointResult* point : along_threads(*peak, result)) {
      const Analysis& one = *point->analysis;
      numbers.rows.push_back({name, std::to_string(point->axis("threads")), measured_text(one),
                              interval_text(one.measured), predicted_text(one),
                              slowest_if_known(one)});
    }
  }
  if (Series predicted = prediction_series(best, result); !predicted.samples.empty()) {
    chart.series.insert(chart.series.begin() + 1, std::move(predicted));
  }
  numbers.drop_empty_columns();
  return {.title = "Throughput against " + threads,
          .caption = "The prediction is from the stages alone." + left_out,
          .key = "Whiskers are 95% intervals.",
          .draw = chart,
          .numbers = numbers};
}

}  // namespace funnel::reporting
