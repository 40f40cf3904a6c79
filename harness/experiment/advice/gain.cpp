#include "experiment/advice/gain.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/analysis/statistics.hpp"
#include "funnel/plugin.h"

namespace funnel::advise {

namespace {

double seconds_per_item(const Round& round) {
  return round.pipeline.seconds / round.pipeline.items;
}

// To count as a help, the gain must also pass `least`.
std::string verdict_of(const Gain& gain, double least) {
  // A change of less than this is not worth making, nor can a trial this short show it.
  constexpr double kNotable = 1.05;
  constexpr double kSmall = 1.15;
  if (gain.measured > std::max(kNotable, least)) {
    return "helps";
  }
  if (gain.high < 1 && gain.measured * kNotable < 1) {
    return "hurts";
  }
  return gain.high < kSmall ? "no_gain" : "unclear";
}

}  // namespace

Gain gain_of(std::span<const Round> base_rounds, std::span<const Round> rounds, int fixes) {
  std::vector<Fraction> pairs;
  pairs.reserve(rounds.size());
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    pairs.push_back({seconds_per_item(base_rounds[round]), seconds_per_item(rounds[round])});
  }
  const Ratio ratio = serial_ratio(pairs);
  const double margin = ratio.margin.value_or(1);
  const double base_cpu = measured_throughput(base_rounds).cpu_seconds_per_item;
  const Throughput own = measured_throughput(rounds);
  Gain gain{.measured = ratio.value,
            .low = ratio.value * std::exp(-margin),
            .high = ratio.value * std::exp(margin),
            .items_per_second = own.items_per_second,
            .cpu_share = base_cpu > 0 ? own.cpu_seconds_per_item / base_cpu : 1};
  // Among many fixes, each must pass a stricter test than its own interval.
  const auto freedom = static_cast<double>(pairs.size() - 1);
  gain.verdict =
      verdict_of(gain, std::exp(margin * student_t(freedom, 0.025 / fixes) / student_t(freedom)));
  return gain;
}

Gain gain_of(std::span<const Round> base_rounds, const Analysis& base,
             std::span<const Round> rounds, const Analysis& analysis) {
  constexpr int kUsualFixes = 10;
  Gain gain = gain_of(base_rounds, rounds, kUsualFixes);
  gain.predicted = analysis.predicted / base.predicted;
  gain.cpu_share = base.cpu_seconds() > 0 ? analysis.cpu_seconds() / base.cpu_seconds() : 1;
  gain.next_stage = analysis.bottleneck.stage;
  gain.emulated = analysis.limits.front().emulated;
  return gain;
}

SustainedRead sustained_read_of(std::span<const Round> rounds, const StageCost& source) {
  constexpr double kDrop = 0.7;
  constexpr std::size_t kLeastRounds = 2;
  const auto bytes = source.counters.find(FUNNEL_COUNTER_BYTES);
  const auto speed = [&](std::span<const Round> part) {
    return measured_throughput(part).items_per_second *
           (bytes == source.counters.end() ? 0 : bytes->second);
  };
  SustainedRead read{.seconds = rounds.back().elapsed_seconds,
                     .first_bytes_per_second = speed(rounds),
                     .last_bytes_per_second = speed(rounds),
                     .confirmed = source.cache_observed == "cold"};
  std::vector<double> logs;
  for (const Round& round : rounds) {
    logs.push_back(-std::log(seconds_per_item(round)));
  }
  // The split that leaves the least scatter, if what follows it is slower by far more than that.
  std::optional<double> least;
  for (std::size_t split = kLeastRounds; split + kLeastRounds <= logs.size(); ++split) {
    const std::span<const double> before = std::span(logs).first(split);
    const std::span<const double> after = std::span(logs).subspan(split);
    const auto count = [](std::span<const double> part) {
      return static_cast<double>(part.size());
    };
    const double scatter =
        ((variance_of(before) * (count(before) - 1)) + (variance_of(after) * (count(after) - 1))) /
        (count(logs) - 2);
    const double fall = mean_of(before) - mean_of(after);
    const double error = std::sqrt(scatter * ((1 / count(before)) + (1 / count(after))));
    if (fall > -std::log(kDrop) && fall > student_t(count(logs) - 2, 0.01 / count(logs)) * error &&
        (!least || scatter < *least)) {
      least = scatter;
      read.first_bytes_per_second = speed(rounds.first(split));
      // The round after the split may have begun before the drop.
      read.last_bytes_per_second = speed(rounds.subspan(split + 1));
      read.drop_after_seconds = rounds[split - 1].elapsed_seconds;
    }
  }
  return read;
}

}  // namespace funnel::advise
