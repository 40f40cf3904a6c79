#include "experiment/compare/standings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "experiment/compare/comparison.hpp"

namespace funnel {

namespace {

// By items per second, or per dollar.
std::optional<Winner> winner_of(std::vector<Standing> entries, bool by_cost) {
  std::erase_if(entries, [&](const Standing& entry) { return by_cost && !entry.side->price; });
  if (entries.size() < 2) {
    return std::nullopt;
  }
  const auto price = [&](const Standing& entry) { return by_cost ? *entry.side->price : 1; };
  const Standing first = std::ranges::max(entries, {}, [&](const Standing& entry) {
    return entry.best->pooled.items_per_second / price(entry);
  });
  Winner winner{first.side};
  for (const Standing& entry : entries) {
    const Interval speed = match_of(*first.side, *first.best, *entry.side, *entry.best).interval;
    const double factor = price(first) / price(entry);
    if (entry.side != first.side &&
        verdict_of({speed.low * factor, speed.high * factor}) != Verdict::slower) {
      winner.tied_with.push_back(entry.side);
    }
  }
  return winner;
}

std::string winner_text(const char* title, const Winner& winner) {
  std::vector<std::string> tied;
  std::ranges::transform(winner.tied_with, std::back_inserter(tied), &Side::label);
  return fmt::format(
      "{}: {}{}.", title, winner.side->label,
      tied.empty() ? "" : ", though the runs cannot tell it from " + listed(tied, "or"));
}

}  // namespace

Standing standing_of(const Side& side, const PooledPoint& best) {
  Standing standing{.side = &side, .best = &best};
  if (side.price) {
    const double per_item = *side.price / 3600 / best.pooled.items_per_second;
    standing.cost_per_million = per_item * 1e6;
    if (const std::optional<DatasetInfo>& dataset = side.first().dataset.info) {
      standing.cost_per_epoch = per_item * static_cast<double>(dataset->items);
    }
  }
  return standing;
}

std::vector<const PooledPoint*> best_points(const Side& side) {
  std::vector<std::vector<Candidate>> workloads;
  std::map<Params, std::size_t> places;
  for (std::size_t index = 0; index < side.points.size(); ++index) {
    const PooledPoint& point = side.points[index];
    if (!point.is_measured() || side.first().plain_benchmarks) {
      continue;
    }
    const std::size_t place = places.try_emplace(point.workload, places.size()).first->second;
    workloads.resize(places.size());
    Candidate& candidate =
        workloads[place].emplace_back(candidate_of(*point.sources.front(), index));
    candidate.items_per_second = point.pooled.items_per_second *
                                 point.typical().bounded().items_per_second /
                                 point.typical().measured.items_per_second;
  }
  std::vector<const PooledPoint*> best;
  best.reserve(workloads.size());
  for (const std::vector<Candidate>& workload : workloads) {
    best.push_back(&side.points[best_of(workload).point]);
  }
  return best;
}

std::vector<Standings> standings_of(std::span<const Side> sides) {
  std::vector<Standings> all;
  std::map<Params, std::size_t> places;
  for (const Side& side : sides) {
    for (const PooledPoint* best : best_points(side)) {
      const std::size_t place = places.try_emplace(best->workload, places.size()).first->second;
      all.resize(places.size());
      all[place].workload = best->workload;
      all[place].entries.push_back(standing_of(side, *best));
    }
  }
  for (Standings& standings : all) {
    standings.fastest = winner_of(standings.entries, false);
    standings.cheapest = winner_of(standings.entries, true);
  }
  return all;
}

std::string winners_text(const Standings& standings) {
  const auto any = [&](auto holds) { return std::ranges::any_of(standings.entries, holds); };
  std::vector<std::string> sentences;
  if (standings.fastest) {
    sentences.push_back(winner_text("Fastest", *standings.fastest));
  }
  if (standings.cheapest) {
    const bool unpriced = any([](const Standing& entry) { return !entry.side->price; });
    sentences.push_back(
        winner_text(unpriced ? "Cheapest of those with a price" : "Cheapest", *standings.cheapest));
  }
  if (!sentences.empty() &&
      any([](const Standing& entry) { return !entry.best->typical().emulation_mark().empty(); })) {
    sentences.emplace_back("That rests on an emulated rate.");
  }
  if (standings.did_other_work && !sentences.empty()) {
    sentences.emplace_back("But they did different work.");
  }
  return join(sentences, " ");
}

std::string emulation_title(std::span<const Side> sides) {
  std::vector<std::string> labels;
  for (const Side& side : sides) {
    if (std::ranges::any_of(side.first().points, [](const PointResult& point) {
          return point.analysis && point.analysis->emulated();
        })) {
      labels.push_back(side.label);
    }
  }
  return labels.empty()                  ? ""
         : labels.size() == sides.size() ? "The GPU is emulated"
                                         : "The GPU is emulated in " + listed(labels);
}

}  // namespace funnel
