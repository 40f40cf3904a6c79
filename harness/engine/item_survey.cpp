#include "engine/item_survey.hpp"

#include <algorithm>
#include <map>

#include "machine/system_files.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

namespace funnel {

namespace {

std::vector<std::uint64_t> largest_items(const Rig& rig) {
  std::vector<std::uint64_t> ids;
  const Facts& facts = rig.stage(0).notes().facts;
  if (const auto fact = facts.find(FUNNEL_FACT_LARGEST_ITEMS); fact != facts.end()) {
    for (const std::string_view word : system_files::pieces_of(fact->second, ',')) {
      if (const auto id = system_files::to_number(word); id && *id < rig.feed().count()) {
        ids.push_back(*id);
      }
    }
  }
  return ids;
}

// A huge item that the measurement never met must not cost it the point.
std::optional<double> time_if_it_fits(const Rig& rig, Alone& alone, std::uint64_t id) {
  try {
    return alone.time_item(id, rig.sample_stages());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace

std::optional<ItemSurvey> survey_items(Rig& rig, Alone& alone, double seconds) {
  constexpr std::uint64_t kLeastItems = 9;
  constexpr std::size_t kMostNamed = 3;
  std::map<std::uint64_t, double> costs;
  const auto time_item = [&](std::uint64_t id) {
    if (const std::optional<double> cost = time_if_it_fits(rig, alone, id)) {
      double& known = costs.try_emplace(id, *cost).first->second;
      known = std::min(known, *cost);
    }
  };
  const double end = wall_seconds() + seconds;
  for (std::uint64_t position = 0;
       position < rig.feed().count() && (position < kLeastItems || wall_seconds() < end);
       ++position) {
    time_item(rig.feed().id_at(position));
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
  // Most of them are in other ranks' shares.
  if (rig.spec().environment.share.ranks == 1) {
    std::ranges::for_each(largest_items(rig), time_item);
  }

  // A stall of the machine, or buffers that had to grow, must not get a file named.
  auto worst = by_cost();
  worst.resize(std::min(worst.size(), 2 * kMostNamed));
  for (const auto& [id, cost] : worst) {
    time_item(id);
    survey.costliest.push_back({rig.stage(0).item_name(id), costs[id]});
  }
  std::ranges::sort(survey.costliest, std::greater{}, &CostlyItem::seconds);
  survey.costliest.resize(std::min(survey.costliest.size(), kMostNamed));
  survey.items = costs.size();
  return survey;
}

}  // namespace funnel
