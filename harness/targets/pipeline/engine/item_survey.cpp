#include "targets/pipeline/engine/item_survey.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/system_files.hpp"

namespace funnel {

namespace {

std::vector<std::uint64_t> largest_items(const StageRunner& runner) {
  std::vector<std::uint64_t> ids;
  const Facts& facts = runner.stage(0).notes().facts;
  if (const auto fact = facts.find(FUNNEL_FACT_LARGEST_ITEMS); fact != facts.end()) {
    for (const std::string_view word : system_files::pieces_of(fact->second, ',')) {
      if (const auto id = system_files::to_number(word); id && *id < runner.feed().count()) {
        ids.push_back(*id);
      }
    }
  }
  return ids;
}

// Running out of memory on a huge item here must not fail a point that was measured.
std::optional<double> time_if_it_fits(const StageRunner& runner, SoloTimer& solo,
                                      std::uint64_t id) {
  try {
    return solo.time_item(id, runner.sample_stages());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace

std::optional<ItemSurvey> survey_items(StageRunner& runner, SoloTimer& solo, double seconds) {
  constexpr std::uint64_t kLeastItems = 9;
  constexpr std::size_t kMostNamed = 3;
  std::map<std::uint64_t, double> costs;
  const auto time_item = [&](std::uint64_t id) {
    if (const std::optional<double> cost = time_if_it_fits(runner, solo, id)) {
      double& known = costs.try_emplace(id, *cost).first->second;
      known = std::min(known, *cost);
    }
  };
  const double end = wall_seconds() + seconds;
  for (std::uint64_t position = 0;
       position < runner.feed().count() && (position < kLeastItems || wall_seconds() < end);
       ++position) {
    time_item(runner.feed().id_at(position));
  }
  const auto by_cost = [&costs] {
    std::vector<std::pair<std::uint64_t, double>> sorted(costs.begin(), costs.end());
    std::ranges::sort(sorted, std::greater{}, [](const auto& item) { return item.second; });
    return sorted;
  };
  if (costs.empty()) {
    return std::nullopt;
  }
  ItemSurvey survey{.median_seconds = by_cost()[costs.size() / 2].second};
  // With several ranks, most of the largest items belong to the others.
  if (runner.spec().environment.share.ranks == 1) {
    std::ranges::for_each(largest_items(runner), time_item);
  }

  // A stall of the machine, or buffers that had to grow, must not get a file reported as slow.
  auto worst = by_cost();
  worst.resize(std::min(worst.size(), 2 * kMostNamed));
  for (const auto& [id, cost] : worst) {
    time_item(id);
    survey.costliest.push_back({runner.stage(0).item_name(id), costs[id]});
  }
  std::ranges::sort(survey.costliest, std::greater{}, &CostlyItem::seconds);
  survey.costliest.resize(std::min(survey.costliest.size(), kMostNamed));
  survey.items = costs.size();
  return survey;
}

}  // namespace funnel
