#include "core/analysis/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "core/analysis/efficiency.hpp"
#include "core/analysis/statistics.hpp"
#include "core/analysis/warnings.hpp"

namespace funnel {

namespace {

double rate_in(const Round& round) { return round.pipeline.items / round.pipeline.seconds; }

std::vector<std::size_t> by_rising_rate(std::span<const Analysis> ranks) {
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t rank) { return ranks[rank].measured.items_per_second; });
  return order;
}

// Some rank is always the slowest, so require a statistically significant gap.
bool is_clearly_slower(const std::vector<Round>& own, const std::vector<Round>& usual,
                       std::size_t ranks) {
  constexpr double kLeastGap = 0.05;
  // A very slow rank leaves time for few rounds.
  constexpr double kGapForFewRounds = 2.0 / 3;
  std::vector<Fraction> pairs;
  pairs.reserve(own.size());
  for (std::size_t round = 0; round < own.size(); ++round) {
    pairs.push_back({rate_in(own[round]), rate_in(usual[round])});
  }
  const Ratio ratio = serial_ratio(pairs);
  if (pairs.size() < kRoundsForInterval && ratio.value < 1 - kGapForFewRounds) {
    return true;
  }
  if (!ratio.margin || ratio.value >= 1 - kLeastGap) {
    return false;
  }
  // Correct for testing every rank.
  const auto freedom = static_cast<double>(pairs.size() - 1);
  const double widening =
      student_t(freedom, 0.025 / static_cast<double>(ranks)) / student_t(freedom);
  return ratio.value * (1 + (*ratio.margin * widening)) < 1;
}

// Against the upper quartile, since a whole host may be slow.
std::vector<std::size_t> find_stragglers(const Measurement& measurement,
                                         const std::vector<std::size_t>& order) {
  const std::size_t usual = 3 * order.size() / 4;
  std::vector<std::size_t> stragglers;
  for (const std::size_t rank : std::span(order).first(usual)) {
    if (is_clearly_slower(measurement.of_rank(rank).rounds,
                          measurement.of_rank(order[usual]).rounds, order.size())) {
      stragglers.push_back(rank);
    }
  }
  return stragglers;
}

// Of the ranks with the commonest verdict, the one in the middle.
std::size_t typical_rank(std::span<const Analysis> ranks, const std::vector<std::size_t>& order) {
  std::map<std::pair<std::string, LimitKind>, std::vector<std::size_t>> by_verdict;
  for (const std::size_t rank : order) {
    by_verdict[{ranks[rank].bottleneck.stage, ranks[rank].limits.front().kind}].push_back(rank);
  }
  const std::vector<std::size_t>& most =
      std::ranges::max_element(by_verdict, {}, [](const auto& entry) {
        return entry.second.size();
      })->second;
  return most[(most.size() - 1) / 2];
}

// Each kind once, with the ranks that raised it unless all did.
std::vector<Warning> warnings_of_ranks(const Analysis& total, std::span<const std::string> names) {
  std::vector<Warning> warnings;
  if (const std::optional<Warning> missed = prediction_missed(total)) {
    warnings.push_back(*missed);
  }
  std::map<std::string, std::vector<std::size_t>> raisers;
  for (std::size_t rank = 0; rank < total.ranks.size(); ++rank) {
    for (const Warning& warning : total.ranks[rank].warnings) {
      if (std::vector<std::size_t>& known = raisers[warning.id];
          known.empty() || known.back() != rank) {
        known.push_back(rank);
      }
    }
  }
  raisers.erase(kPredictionMissed);
  for (const auto& [id, ranks] : raisers) {
    Warning& warning = warnings.emplace_back(
        *std::ranges::find(total.ranks[ranks.front()].warnings, id, &Warning::id));
    if (ranks.size() < total.ranks.size()) {
      const std::string more =
          ranks.size() > 1 ? " and " + counted(static_cast<double>(ranks.size() - 1), "other") : "";
      warning.message = fmt::format("For {}{}: {}", names[ranks.front()], more, warning.message);
    }
  }
  return warnings;
}

}  // namespace

std::vector<Round> total_rounds(const Measurement& measurement) {
  const auto ranks = static_cast<double>(measurement.rank_count());
  std::vector<Round> totals(measurement.rounds.size());
  for (std::size_t index = 0; index < totals.size(); ++index) {
    PipelineRound& total = totals[index].pipeline;
    double rate = 0;
    for (std::size_t rank = 0; rank < measurement.rank_count(); ++rank) {
      const Round& round = measurement.of_rank(rank).rounds[index];
      rate += rate_in(round);
      total.seconds += round.pipeline.seconds / ranks;
      total.untimed_seconds += round.pipeline.untimed_seconds / ranks;
      total.cpu_seconds += round.pipeline.cpu_seconds;
      total.cpu_items += round.pipeline.cpu_items;
      totals[index].reference_seconds += round.reference_seconds / ranks;
    }
    total.items = rate * total.seconds;
  }
  return totals;
}

Throughput total_throughput(const Measurement& measurement) {
  const Throughput total = measured_throughput(total_rounds(measurement));
  double sum = 0;
  for (std::size_t rank = 0; rank < measurement.rank_count(); ++rank) {
    sum += measured_throughput(measurement.of_rank(rank).rounds).items_per_second;
  }
  return total.times(sum / total.items_per_second);
}

Analysis analyse_ranks(const Measurement& measurement, std::span<const Hardware> hardware,
                       std::span<const std::string> names) {
  std::vector<Analysis> ranks;
  ranks.reserve(hardware.size());
  for (std::size_t rank = 0; rank < hardware.size(); ++rank) {
    ranks.push_back(analyse(measurement.of_rank(rank), hardware[rank]));
  }
  const auto count = static_cast<double>(ranks.size());
  const std::vector<std::size_t> order = by_rising_rate(ranks);
  Scaling scaling{.paced = ranks[order.front()].measured.times(count),
                  .stragglers = find_stragglers(measurement, order)};
  scaling.explained_rank =
      scaling.stragglers.empty() ? typical_rank(ranks, order) : scaling.stragglers.front();
  scaling.efficiency = find_efficiency(measurement, ranks, hardware);

  Analysis total = ranks[scaling.explained_rank];
  total.measured = total_throughput(measurement);
  total.precise = std::ranges::all_of(ranks, &Analysis::precise);
  total.predicted = 0;
  for (const Analysis& rank : ranks) {
    total.predicted += rank.predicted;
  }
  for (Limit& limit : total.limits) {
    limit.capacity *= count;
    limit.items_per_second *= count;
  }
  total.scaling = scaling;
  total.ranks = std::move(ranks);
  total.warnings = warnings_of_ranks(total, names);
  return total;
}

}  // namespace funnel
