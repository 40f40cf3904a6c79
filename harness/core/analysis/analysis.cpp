#include "core/analysis/analysis.hpp"

#include <algorithm>
#include <map>

#include "core/analysis/prediction.hpp"
#include "core/analysis/warnings.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

std::optional<OtherCache> other_cache_of(const Measurement& measurement) {
  Tally total;
  for (const Round& round : measurement.rounds) {
    total += round.other_cache;
  }
  if (total.passed == 0 || !measurement.dataset) {
    return std::nullopt;
  }
  const std::string wanted = measurement.dataset->cache == FUNNEL_CACHE_COLD ? "warm" : "cold";
  if (observed_cache(total) != wanted) {
    return std::nullopt;
  }
  return OtherCache{wanted, total.window_items / total.window_seconds * total.passed / total.items};
}

}  // namespace

bool Analysis::emulated() const {
  return std::ranges::any_of(stages, [](const StageCost& stage) { return stage.record.emulated; });
}

bool Analysis::loader_is_partial() const {
  return std::ranges::any_of(stages, [](const StageCost& stage) {
    return !stage.record.batch && !stage.record.fact(FUNNEL_FACT_CAVEAT).empty();
  });
}

bool Analysis::model_is_partial() const {
  return std::ranges::any_of(stages, [](const StageCost& stage) {
    return stage.record.facts.contains(FUNNEL_FACT_UPPER_BOUND);
  });
}

double Analysis::hand_over_share() const {
  const Limit& tightest = limits.front();
  double seconds = 0;
  for (const std::size_t index : tightest.stages) {
    seconds += stages[index].record.batch ? 0 : stages[index].seconds_in("Funnel's hand-over");
  }
  return seconds > 0 ? std::min(seconds / tightest.total_demand(stages), 0.9) : 0;
}

bool Analysis::rate_is_emulated() const {
  return (!limits.empty() && limits.front().emulated) ||
         std::ranges::any_of(ranks, &Analysis::rate_is_emulated);
}

double Analysis::cpu_seconds() const {
  double seconds = 0;
  for (const StageCost& stage : stages) {
    seconds += stage.loaded_cpu;
  }
  return seconds;
}

int Analysis::workers() const {
  std::map<std::size_t, int> lanes;
  for (const StageCost& stage : stages) {
    lanes[stage.record.lane] = stage.record.workers;
  }
  int total = 0;
  for (const auto& [lane, count] : lanes) {
    total += count;
  }
  return total;
}

std::string Analysis::item() const {
  std::string item;
  for (const StageCost& stage : stages) {
    const std::string named = stage.record.fact(FUNNEL_FACT_ITEM);
    // A later stage may have cut recordings into clips.
    item = !named.empty() && (item.empty() || !stage.record.batch) ? named : item;
  }
  return item.empty() ? "image" : item;
}

Analysis analyse(const Measurement& measurement, const Hardware& hardware) {
  Analysis analysis{.measured = measured_throughput(measurement.rounds),
                    .precise = measurement.precise,
                    .stages = stage_costs(measurement.stages, measurement.rounds),
                    .other_cache = other_cache_of(measurement),
                    .load = measurement.load,
                    .gpus = measurement.gpus,
                    .sample_shape = measurement.sample_shape};
  analysis.limits = find_limits(analysis.stages, hardware.usable_cores);
  analysis.predicted =
      predict(analysis.stages, analysis.limits, hardware.affinity_cpus, hardware.sharers);
  blame_loader_if_it_queues(analysis.limits, analysis.stages, analysis.predicted);
  analysis.bottleneck = find_bottleneck(analysis.limits, analysis.stages,
                                        costs_by_round(measurement.stages, measurement.rounds));
  if (analysis.measured.high) {
    *analysis.measured.high /= 1 - analysis.hand_over_share();
  }
  if (measurement.requests) {
    add_requests(measurement, hardware, analysis);
  }
  std::ranges::copy(find_warnings(measurement, analysis, hardware),
                    std::back_inserter(analysis.warnings));
  return analysis;
}

}  // namespace funnel
