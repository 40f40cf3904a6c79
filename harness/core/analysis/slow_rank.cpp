// Ranks keep in step, so the slow one shows only in spending time where the others do not.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "core/analysis/script_findings.hpp"

namespace funnel {

namespace {

constexpr double kLeastExcess = 0.15;

struct Spending {
  CodePlace place;
  double share = 0;
};
// By function. Waiting for data has the empty name.
using RankSpending = std::map<std::string, Spending>;

RankSpending spending_of(const ScriptProfile& profile, const Loop& loop) {
  RankSpending spending{{"", {{}, loop.data_wait}}};
  const auto is_own_work = [](const Charge& charge) {
    return charge.stage != 0 && !charge.stack->has(kInCollective);
  };
  for (const CostlyFunction& function :
       functions_of(charges_by_time(profile, &loop), is_own_work)) {
    spending.try_emplace(function.place.function, function.place, function.cost);
  }
  return spending;
}

// The median among the other ranks.
double usual_share(const std::vector<RankSpending>& ranks, std::size_t own,
                   const std::string& name) {
  std::vector<double> shares;
  for (const RankSpending& other : ranks) {
    if (&other != &ranks[own]) {
      shares.push_back(other.contains(name) ? other.at(name).share : 0);
    }
  }
  std::ranges::sort(shares);
  return shares[shares.size() / 2];
}

Warning finding_for(int rank, const std::string& name, const Spending& own, double usual) {
  const char* remedy = usual > 0.01 ? "Give the ranks equal work."
                                    : "Do that less often, or in a background thread.";
  return {
      "slow_rank",
      fmt::format(
          "The other ranks wait for rank {}: it spends {} of its time {}, and they spend {}. {}",
          rank, percent_text(own.share),
          name.empty() ? "waiting for data" : "in " + place_text(own.place), percent_text(usual),
          name.empty() ? "Even out the shards, or look at that rank's storage and cores."
                       : remedy)};
}

}  // namespace

std::optional<SlowRank> slow_rank(const ScriptProfile& profile, std::span<const Loop> loops) {
  if (loops.size() < 2) {
    return std::nullopt;
  }
  // Processes that do not wait for each other go at their own paces.
  const auto pace = [](const Loop& loop) { return loop.timed_steps / loop.seconds; };
  const auto [slowest, fastest] = std::ranges::minmax(loops, {}, pace);
  if (pace(fastest) > 1.25 * pace(slowest)) {
    return std::nullopt;
  }
  std::vector<RankSpending> ranks;
  for (const Loop& loop : loops) {
    ranks.push_back(spending_of(profile, loop));
  }
  std::optional<SlowRank> slow;
  double best = 0;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    for (const auto& [name, own] : ranks[index]) {
      const double usual = usual_share(ranks, index, name);
      // On a GPU the others wait in a function that all run, so what only one runs counts for more.
      const double score = own.share - (3 * usual);
      if (own.share - usual < kLeastExcess || score <= best) {
        continue;
      }
      best = score;
      slow = {loops[index].rank, finding_for(loops[index].rank, name, own, usual)};
    }
  }
  return slow;
}

}  // namespace funnel
