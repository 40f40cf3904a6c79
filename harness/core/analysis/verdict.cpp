#include "core/analysis/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "core/analysis/statistics.hpp"

namespace funnel {

namespace {

using Rounds = std::vector<std::vector<StageCost>>;

// Whether a figure is clearly below the leader's. Comparing the two within each round cancels
// drift.
template <typename Other, typename Leader>
bool clearly_below(const Rounds& rounds, Other other, Leader leader) {
  // Timing a stage alone is not exact, however many rounds agree.
  constexpr double kLeastGap = 0.05;
  constexpr double kGapForOneRound = 0.25;
  std::vector<Fraction> pairs;
  pairs.reserve(rounds.size());
  for (const std::vector<StageCost>& round : rounds) {
    pairs.push_back({other(round), leader(round)});
  }
  const Ratio ratio = pooled_ratio(pairs);
  return ratio.value * (1 + std::max(kLeastGap, ratio.margin.value_or(kGapForOneRound))) < 1;
}

std::optional<CostliestPart> costliest_part(std::size_t stage, std::span<const StageCost> costs,
                                            const Rounds& rounds) {
  const std::vector<Part> parts = costs[stage].parts();
  if (parts.empty()) {
    return std::nullopt;
  }
  const auto seconds_in = [stage](const Part& part) {
    return [stage, &part](const auto& round) { return round[stage].seconds_in(part.name); };
  };
  CostliestPart costliest{parts.front().name, parts.front().share};
  for (const Part& part : std::span(parts).subspan(1)) {
    if (!clearly_below(rounds, seconds_in(part), seconds_in(parts.front()))) {
      costliest.tied_with.push_back(part.name);
    }
  }
  return costliest;
}

}  // namespace

Bottleneck find_bottleneck(std::span<const Limit> limits, std::span<const StageCost> costs,
                           const Rounds& rounds) {
  const Limit& tightest = limits.front();
  Bottleneck bottleneck{costs[tightest.largest_user(costs)].record.name, tightest.resource};
  bottleneck.part = costliest_part(tightest.largest_user(costs), costs, rounds);
  const auto seconds_per_item = [](const Limit& limit) {
    return [&limit](const auto& round) {
      return limit.total_demand(round) / (limit.capacity * limit.efficiency);
    };
  };
  for (const Limit& limit : limits) {
    if (clearly_below(rounds, seconds_per_item(limit), seconds_per_item(tightest))) {
      continue;
    }
    const auto demand_of = [&limit](std::size_t stage) {
      return [&limit, stage](const auto& round) { return limit.demand(round[stage]); };
    };
    for (const std::size_t stage : limit.stages) {
      const std::string& name = costs[stage].record.name;
      if (name != bottleneck.stage && std::ranges::count(bottleneck.tied_with, name) == 0 &&
          !clearly_below(rounds, demand_of(stage), demand_of(limit.largest_user(costs)))) {
        bottleneck.tied_with.push_back(name);
      }
    }
  }
  return bottleneck;
}

}  // namespace funnel
