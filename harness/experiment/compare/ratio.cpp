#include "experiment/compare/ratio.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/analysis/statistics.hpp"

namespace funnel {

namespace {

// How far two single runs of the same work may be apart, as logarithms of 1.2 and 1.1: on shared
// machines, and on one machine once its drift is allowed for.
constexpr double kBlindMargin = 0.182;
constexpr double kMarginAfterDrift = 0.095;
// Runs that follow each other share more than their spread shows: a little where their drift was
// measured, and all of the machine's current speed where it was not.
constexpr double kLeastMargin = 0.02;
constexpr double kMarginOfRepeats = 0.095;
// For a run with too few rounds to have an interval.
constexpr double kUnknownError = 0.025;

// A side's runs, as logarithms.
struct Sample {
  std::vector<double> rates;
  // Of the machine. Empty unless every run timed the reference work.
  std::vector<double> speeds;
  // Of one run's rate, by its own rounds.
  double inner_variance = 0;
  double inner_freedom = 0;

  [[nodiscard]] double count() const { return static_cast<double>(rates.size()); }
  [[nodiscard]] bool shows_spread() const { return rates.size() >= kRunsForSpread; }
};

Sample sample_of(std::span<const Throughput> runs) {
  constexpr double kFreedomOfAGuess = 30;
  Sample sample;
  for (const Throughput& run : runs) {
    sample.rates.push_back(std::log(run.items_per_second));
    if (run.reference_seconds) {
      sample.speeds.push_back(-std::log(*run.reference_seconds));
    }
    const double freedom =
        run.margin && run.rounds > 1 ? static_cast<double>(run.rounds - 1) : kFreedomOfAGuess;
    const double error = run.margin ? *run.margin / student_t(freedom) : kUnknownError;
    sample.inner_variance += error * error / static_cast<double>(runs.size());
    sample.inner_freedom += freedom;
  }
  if (sample.speeds.size() < runs.size()) {
    sample.speeds.clear();
  }
  return sample;
}

// By how many percent the rate changes when the machine's speed changes by one.
struct Slope {
  double value = 0;
  double variance = 0;
};

// A regression within the sides. Where the machine's speed hardly varied within them, it falls back
// on "somewhere between not at all and in proportion".
Slope slope_of(const Sample& base, const Sample& other, double cpu_share) {
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Sample* side : {&base, &other}) {
    const double mean_speed = mean_of(side->speeds);
    const double mean_rate = mean_of(side->rates);
    for (std::size_t run = 0; run < side->rates.size(); ++run) {
      const double x = side->speeds[run] - mean_speed;
      const double y = side->rates[run] - mean_rate;
      xx += x * x;
      xy += x * y;
      yy += y * y;
    }
  }
  constexpr double kTiny = 1e-12;
  const double noise =
      std::max((yy - (xy * xy / (xx + kTiny))) / (base.count() + other.count() - 3), 1e-6);
  const double prior_variance = std::pow(0.4 * cpu_share, 2) + kTiny;
  const double variance = 1 / ((xx / noise) + (1 / prior_variance));
  return {variance * ((xy / noise) + (0.6 * cpu_share / prior_variance)), variance};
}

void take_out_drift(Sample& side, double slope) {
  for (std::size_t run = 0; run < side.rates.size(); ++run) {
    side.rates[run] -= slope * side.speeds[run];
  }
}

}  // namespace

std::string to_text(Verdict verdict) {
  return std::array{"faster", "slower", "same", "unclear"}.at(static_cast<std::size_t>(verdict));
}

Interval RateRatio::interval(std::size_t points) const {
  // Bonferroni's rule. The margin is a bound and no matter of chance, so it does not grow.
  const double tail = 0.025 / static_cast<double>(points);
  double half = std::hypot(student_t(freedom) * error, margin);
  if (points > 1) {
    // At strict levels, Student's t for a few runs would exceed the margin for single runs.
    constexpr double kManyRuns = 30;
    half = std::max(half, std::min(std::hypot(student_t(freedom, tail) * error, margin),
                                   std::hypot(student_t(kManyRuns, tail) * error, kBlindMargin)));
  }
  // The cap keeps the ends finite.
  const double spread = std::min(half, 50.0);
  return {value * std::exp(-spread - std::max(unexplained, 0.0)),
          value * std::exp(spread - std::min(unexplained, 0.0))};
}

RateRatio ratio_of(std::span<const Throughput> base_runs, std::span<const Throughput> other_runs,
                   const Conditions& conditions) {
  Sample base = sample_of(base_runs);
  Sample other = sample_of(other_runs);
  RateRatio ratio{.as_measured = std::exp(mean_of(other.rates) - mean_of(base.rates))};

  double variance = 0;
  // Welch and Satterthwaite's sum, for the degrees of freedom.
  double doubt = 0;
  double spent_freedom = 0;
  if ((conditions.same_machine || conditions.same_kind) && !base.speeds.empty() &&
      !other.speeds.empty()) {
    const double drift = mean_of(other.speeds) - mean_of(base.speeds);
    ratio.drift = std::exp(drift);
    if (conditions.same_machine && base.shows_spread() && other.shows_spread()) {
      const Slope slope = slope_of(base, other, conditions.cpu_share);
      take_out_drift(base, slope.value);
      take_out_drift(other, slope.value);
      variance = slope.variance * drift * drift;
      doubt = variance * variance / (base.count() + other.count() - 3);
      spent_freedom = conditions.cpu_share > 0 ? 0.5 : 0;
    } else {
      ratio.unexplained = drift * conditions.cpu_share;
    }
  }
  ratio.value = std::exp(mean_of(other.rates) - mean_of(base.rates));

  const bool measured = ratio.drift && conditions.same_machine && !conditions.busy;
  const double single = measured ? kMarginAfterDrift : kBlindMargin;
  const double repeated = measured || conditions.same_host ? kLeastMargin : kMarginOfRepeats;
  for (const Sample* side : {&base, &other}) {
    const double between = variance_of(side->rates);
    const double freedom =
        side->shows_spread() ? side->count() - 1 - spent_freedom : side->inner_freedom;
    const double of_mean = (side->shows_spread() ? between * (side->count() - 1) / freedom
                                                 : std::max(between, side->inner_variance)) /
                           side->count();
    variance += of_mean;
    doubt += of_mean * of_mean / freedom;
    const double margin = side->shows_spread() ? repeated : single;
    ratio.margin = std::hypot(ratio.margin, margin / std::numbers::sqrt2);
  }
  ratio.error = std::sqrt(variance);
  ratio.freedom = doubt > 0 ? variance * variance / doubt : 1;
  return ratio;
}

Verdict verdict_of(const Interval& interval) {
  if (interval.low >= 0.95 && interval.high <= 1.05) {
    return Verdict::same;
  }
  if (interval.low > 1) {
    return Verdict::faster;
  }
  return interval.high < 1 ? Verdict::slower : Verdict::unclear;
}

}  // namespace funnel
