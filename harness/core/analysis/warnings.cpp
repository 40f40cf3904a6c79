#include "core/analysis/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/analysis/gpu_findings.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

std::optional<Warning> hand_over(const Analysis& analysis) {
  constexpr double kNotable = 0.05;
  const double share = analysis.hand_over_share();
  if (share < kNotable) {
    return std::nullopt;
  }
  return Warning{"hand_over",
                 fmt::format("Funnel's own hand-over of each item to Python is {:.0f}% of the "
                             "tightest limit, so your loader may be up to {:.0f}% faster.",
                             share * 100, 100 * share / (1 - share))};
}

std::optional<Warning> few_rounds(const Analysis& analysis) {
  if (analysis.measured.rounds >= kRoundsForInterval) {
    return std::nullopt;
  }
  return Warning{"few_rounds", fmt::format("Fewer than {} rounds fitted, so the rate has no "
                                           "interval. Raise --max-seconds.",
                                           kRoundsForInterval)};
}

std::optional<Warning> cache_differs(const Measurement& measurement, const Analysis& analysis) {
  const StageCost& source = analysis.stages.front();
  const std::uint32_t wanted = measurement.dataset ? measurement.dataset->cache : 0;
  if (wanted == FUNNEL_CACHE_COLD && source.cache_observed != "cold") {
    return Warning{"cache_not_cold",
                   fmt::format("{} was to read from storage, but {}. Do not take its rate for the "
                               "disk's. Try the dataset on a local disk, or \"cache\": \"direct\".",
                               source.record.name,
                               source.cache_observed == "warm" ? "its reads came from memory"
                                                               : "that could not be confirmed")};
  }
  if (wanted == FUNNEL_CACHE_WARM && source.cache_observed == "cold") {
    return Warning{
        "cache_not_warm",
        fmt::format("{} was to read from the page cache, but its reads came from storage.",
                    source.record.name)};
  }
  return std::nullopt;
}

std::optional<Warning> dataset_too_small(const Measurement& measurement) {
  const int readers = measurement.stages.front().workers;
  const std::optional<DatasetInfo>& dataset = measurement.dataset;
  if (!dataset || dataset->cache != FUNNEL_CACHE_COLD || !dataset->is_small_for(readers)) {
    return std::nullopt;
  }
  return Warning{"dataset_too_small",
                 fmt::format("{} readers have to take turns at so few files, so cold reads are "
                             "slower than the disk. Use a larger dataset.",
                             readers)};
}

std::optional<Warning> throttled(const Load& load, const Hardware& hardware) {
  if (load.throttled_share < 0.05) {
    return std::nullopt;
  }
  return Warning{"cpu_throttled",
                 fmt::format("The CPU quota of {:g} cores stopped the process in {:.0f}% of its "
                             "periods. More threads will not help; a larger quota would.",
                             hardware.usable_cores, load.throttled_share * 100)};
}

std::optional<Warning> busy_machine(const Load& load, const Hardware& hardware) {
  // Under a quota, other work has the CPUs beyond it to itself.
  const double usable = hardware.usable_cores * hardware.sharers;
  const double competing = load.other_cores - (hardware.affinity_cpus - usable);
  const bool stolen = load.steal_cores > 0.05 * hardware.affinity_cpus;
  if (!stolen && competing <= 0.1 * usable) {
    return std::nullopt;
  }
  return Warning{"busy_machine",
                 fmt::format("{} took {:.1f} of {} CPUs during the measurement, so rates may be "
                             "low. Run again when the machine is quiet.",
                             stolen ? "The hypervisor" : "Other processes",
                             stolen ? load.steal_cores : load.other_cores, hardware.affinity_cpus)};
}

std::optional<Warning> serial_stage(const Analysis& analysis) {
  const Limit& tightest = analysis.limits.front();
  if (tightest.resource != "lock") {
    return std::nullopt;
  }
  return Warning{"serial_stage",
                 fmt::format("{} is serial: its workers wait for each other, as they would for a "
                             "lock. More threads will not help.",
                             analysis.bottleneck.stage)};
}

std::optional<Warning> progressive_jpegs(const Measurement& measurement, const Analysis& analysis) {
  const Limit& tightest = analysis.limits.front();
  const bool decoding_binds = std::ranges::any_of(tightest.stages, [&](std::size_t index) {
    const StageCost& stage = analysis.stages[index];
    return !stage.record.batch &&
           (stage.record.stage == "decode" || stage.record.stage == "python") &&
           tightest.demand(stage) > 0.25 * tightest.total_demand(analysis.stages);
  });
  const double share = measurement.dataset && measurement.dataset->profile
                           ? measurement.dataset->profile->sample.progressive_share()
                           : 0;
  if (!decoding_binds || share < kNotableProgressiveShare) {
    return std::nullopt;
  }
  return Warning{
      "progressive_jpegs",
      fmt::format("{:.0f}% of the sampled images are progressive JPEGs, which are slower to "
                  "decode than baseline ones. funnel prepare --baseline converts them without "
                  "loss, and funnel advise measures the gain.",
                  share * 100)};
}

}  // namespace

std::optional<Warning> prediction_missed(const Analysis& analysis) {
  const double error = analysis.prediction_error();
  if (std::abs(error) <= 0.1 || analysis.requests) {
    return std::nullopt;
  }
  constexpr double kRateAtWhichHandOversMatter = 50'000;
  const char* cause =
      "Stages may compete for memory bandwidth or a lock, or the machine is busy. The "
      "slowest stage is then less certain than the rate.";
  if (analysis.predicted > kRateAtWhichHandOversMatter) {
    cause = "At this rate, Funnel's own work between stages is a large part of the time.";
  } else if (error < 0) {
    cause =
        "The machine or the items vary too much for a run this short, so neither figure is "
        "certain. Raise --max-seconds.";
  }
  return Warning{kPredictionMissed,
                 fmt::format("The stages alone predict {:.0f}% {} than the pipeline gave. {}",
                             std::abs(error) * 100, error > 0 ? "more" : "less", cause)};
}

std::vector<Warning> find_warnings(const Measurement& measurement, const Analysis& analysis,
                                   const Hardware& hardware) {
  std::vector<Warning> warnings;
  for (const std::optional<Warning>& warning :
       {prediction_missed(analysis), serial_stage(analysis), cache_differs(measurement, analysis),
        dataset_too_small(measurement), progressive_jpegs(measurement, analysis),
        throttled(analysis.load, hardware), busy_machine(analysis.load, hardware),
        few_rounds(analysis), hand_over(analysis)}) {
    if (warning) {
      warnings.push_back(*warning);
    }
  }
  for (const std::vector<Warning>& more : {gpu_warnings(analysis), measurement.warnings}) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
  return warnings;
}

}  // namespace funnel
