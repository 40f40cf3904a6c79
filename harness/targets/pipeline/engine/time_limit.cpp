#include "targets/pipeline/engine/time_limit.hpp"

#include <fmt/core.h>

#include <cmath>

namespace funnel {

namespace {

constexpr double kWantedMargin = 0.05;

// More time cures slow steps and uneven items. It does not cure a machine that drifts.
TimeLimit extension(const Standing& standing) {
  constexpr double kSecondsForAnInterval = 300;
  constexpr double kSecondsForPrecision = 60;
  constexpr double kSecondsOnNoisyMachine = 4;
  constexpr double kSlowLapSeconds = 0.5;
  constexpr double kSecondsForMoreRounds = 15;
  constexpr std::size_t kFewRounds = 9;
  constexpr const char* kSlowSteps = "each step or item takes long";
  if (!standing.rate.margin) {
    return {kSecondsForAnInterval, kSlowSteps};
  }
  const double margin_from_items = 2 * standing.item_variation / std::sqrt(standing.counted_items);
  if (margin_from_items > 0.8 * kWantedMargin) {
    return {kSecondsForPrecision, "some items cost far more than others"};
  }
  if (standing.lap_seconds > kSlowLapSeconds) {
    return {kSecondsForPrecision, kSlowSteps};
  }
  if (standing.rate.rounds < kFewRounds) {
    return {kSecondsForMoreRounds, "few rounds have fitted"};
  }
  return {kSecondsOnNoisyMachine, "the machine's speed varies"};
}

}  // namespace

bool is_precise(const Throughput& rate, const MeasureSettings& settings) {
  // Fewer rounds agree by chance too often to stop on.
  constexpr std::size_t kLeastRounds = 9;
  return rate.rounds >= kLeastRounds && rate.margin.value_or(1) * 100 <= settings.precision_percent;
}

TimeLimit time_limit(const Standing& standing, const MeasureSettings& settings) {
  if (is_precise(standing.rate, settings)) {
    return {};
  }
  if (settings.extend && standing.rate.margin.value_or(1) > kWantedMargin) {
    if (const TimeLimit longer = extension(standing); longer.seconds > settings.max_seconds) {
      return {longer.seconds,
              fmt::format("measuring for up to {:.0f} s, since {}", longer.seconds, longer.reason)};
    }
  }
  return {.seconds = settings.max_seconds};
}

}  // namespace funnel
