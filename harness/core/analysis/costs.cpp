#include "core/analysis/costs.hpp"

#include <algorithm>
#include <cmath>

#include "core/analysis/item_sizes.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

std::vector<StageRound> pooled(std::size_t stages, std::span<const Round> rounds) {
  std::vector<StageRound> totals(stages);
  for (const Round& round : rounds) {
    for (std::size_t index = 0; index < stages; ++index) {
      totals[index].solo += round.stages[index].solo;
      totals[index].loaded += round.stages[index].loaded;
    }
  }
  return totals;
}

// For each stage, the share of its input that leaves the pipeline.
std::vector<double> yields(const std::vector<StageRound>& totals) {
  std::vector<double> shares(totals.size());
  double share = 1;
  for (std::size_t index = totals.size(); index-- > 0;) {
    const Tally& solo = totals[index].solo;
    share *= solo.passed > 0 ? solo.passed / solo.items : 1;
    shares[index] = share;
  }
  return shares;
}

std::vector<SizeLine> size_lines(const std::vector<StageRecord>& stages,
                                 const std::vector<StageRound>& totals,
                                 std::span<const Round> rounds) {
  const std::vector<double> yield = yields(totals);
  const double bytes = delivered_item_bytes(rounds);
  std::vector<SizeLine> lines(stages.size());
  for (std::size_t index = 0; index < stages.size(); ++index) {
    // Up to a stage that filters or fans out, the items are not those that are delivered.
    if (!stages[index].batch && std::abs(yield[index] - 1) < 0.02) {
      lines[index] = SizeLine(totals[index].solo, bytes);
    }
  }
  return lines;
}

StageRound at_delivered_size(const StageRound& timed, const SizeLine& line) {
  return {line.at_wanted_size(timed.solo), line.at_wanted_size(timed.loaded)};
}

double asleep(const Tally& tally) {
  return std::max(0.0, tally.wall - tally.cpu - tally.run_queue - tally.stolen);
}

// The hypervisor strikes in bursts, at whichever stage is running. Spreading its time over all of
// them keeps one burst from deciding the verdict.
double steal_factor(const std::vector<StageRound>& totals) {
  double cpu = 0;
  double stolen = 0;
  for (const StageRound& stage : totals) {
    // The hypervisor takes more time from several busy workers than from one.
    const Tally& loaded = stage.loaded.items > 0 ? stage.loaded : stage.solo;
    cpu += loaded.cpu;
    stolen += loaded.stolen;
  }
  return cpu > 0 ? 1 + (stolen / cpu) : 1;
}

// Waiting for a lock shows in every round, and a stall of the machine in few.
double median_loaded_asleep(std::size_t stage, std::span<const Round> rounds,
                            const SizeLine& line) {
  std::vector<double> per_item;
  for (const Round& round : rounds) {
    if (const Tally& loaded = round.stages[stage].loaded; loaded.items > 0) {
      per_item.push_back(asleep(line.at_wanted_size(loaded)) / loaded.items);
    }
  }
  std::ranges::sort(per_item);
  return per_item[(per_item.size() - 1) / 2];
}

StageCost cost_of(const StageRecord& record, const StageRound& timed, double yield, double steal) {
  StageCost cost{.record = record};
  const Tally& solo = timed.solo;
  if (solo.items == 0) {
    return cost;
  }
  const double items = solo.items * yield;
  cost.wall = solo.wall / items;
  cost.cpu = solo.cpu / items;
  cost.loaded_cpu = cost.cpu * steal;
  cost.loaded_asleep = cost.asleep = asleep(solo) / items;
  cost.without_core = std::min(solo.run_queue + solo.stolen, solo.wall) / items;
  cost.device = solo.device / items;
  constexpr double kClockStep = 1e-9;
  cost.items_per_second = record.workers / std::max(cost.wall, kClockStep);
  if (const Tally& loaded = timed.loaded; loaded.items > 0) {
    cost.loaded_cpu = loaded.cpu * steal / (loaded.items * yield);
    cost.loaded_asleep = asleep(loaded) / (loaded.items * yield);
    cost.items_per_second = loaded.window_items * yield / loaded.window_seconds;
  }
  for (const auto& [name, amount] : solo.counters) {
    cost.counters[name] = amount / items;
  }
  for (const auto& [name, seconds] : solo.part_seconds) {
    cost.part_seconds[name] = seconds / items;
  }
  if (record.source) {
    Tally both = solo;
    cost.cache_observed = observed_cache(both += timed.loaded);
  }
  return cost;
}

}  // namespace

double StageCost::service() const {
  // A stage with threads of its own spends several seconds of CPU in one of its time.
  const double parallelism = cpu > wall ? cpu / wall : 1;
  return std::max(device, wall - without_core + ((loaded_cpu - cpu) / parallelism));
}

double StageCost::host_seconds() const {
  const auto found = counters.find(FUNNEL_COUNTER_HOST_SECONDS);
  return found == counters.end() ? 0 : found->second;
}

std::optional<double> StageCost::tflops() const {
  const auto flops = counters.find(FUNNEL_COUNTER_FLOPS);
  return flops == counters.end() ? std::nullopt
                                 : std::optional(flops->second * items_per_second / 1e12);
}

std::optional<double> StageCost::gigabytes_per_second() const {
  const auto bytes = counters.find(FUNNEL_COUNTER_BYTES);
  return bytes == counters.end() || record.resource != FUNNEL_RESOURCE_PCIE
             ? std::nullopt
             : std::optional(bytes->second * items_per_second / 1e9);
}

std::vector<Part> StageCost::parts() const {
  std::vector<Part> parts;
  double total = 0;
  for (const auto& [name, seconds] : part_seconds) {
    if (seconds > 0 && name != kRest) {
      parts.push_back({name, seconds});
      total += seconds;
    }
  }
  if (parts.size() < 2) {
    return {};
  }
  total += parts.emplace_back(Part{kRest, seconds_in(kRest)}).share;
  for (Part& part : parts) {
    part.share /= total;
  }
  std::ranges::stable_sort(parts, std::greater{}, &Part::share);
  return parts;
}

double StageCost::seconds_in(const std::string& part) const {
  double rest = wall;
  for (const auto& [name, seconds] : part_seconds) {
    if (name != kRest && name == part) {
      return seconds;
    }
    rest -= name == kRest ? 0 : seconds;
  }
  return part == kRest ? std::max(rest, 0.0) : 0;
}

std::string observed_cache(const Tally& tally) {
  const auto bytes = tally.counters.find(FUNNEL_COUNTER_BYTES);
  const auto stored = tally.counters.find(FUNNEL_COUNTER_STORAGE_BYTES);
  if (bytes == tally.counters.end() || stored == tally.counters.end() || bytes->second == 0) {
    return "unverified";
  }
  const double share = stored->second / bytes->second;
  if (share >= 0.9) {
    return "cold";
  }
  return share <= 0.05 ? "warm" : "unverified";
}

std::vector<StageCost> stage_costs(const std::vector<StageRecord>& stages,
                                   std::span<const Round> rounds) {
  const std::vector<StageRound> totals = pooled(stages.size(), rounds);
  const std::vector<double> yield = yields(totals);
  const std::vector<SizeLine> lines = size_lines(stages, totals, rounds);
  std::vector<StageCost> costs;
  costs.reserve(stages.size());
  for (std::size_t index = 0; index < stages.size(); ++index) {
    costs.push_back(cost_of(stages[index], at_delivered_size(totals[index], lines[index]),
                            yield[index], steal_factor(totals)));
    if (totals[index].loaded.items > 0) {
      costs.back().loaded_asleep = median_loaded_asleep(index, rounds, lines[index]) / yield[index];
    }
  }
  return costs;
}

std::vector<std::vector<StageCost>> costs_by_round(const std::vector<StageRecord>& stages,
                                                   std::span<const Round> rounds) {
  const std::vector<StageRound> totals = pooled(stages.size(), rounds);
  const std::vector<double> yield = yields(totals);
  const double steal = steal_factor(totals);
  const std::vector<SizeLine> lines = size_lines(stages, totals, rounds);
  std::vector<std::vector<StageCost>> costs;
  for (const Round& round : rounds) {
    if (std::ranges::all_of(round.stages,
                            [](const auto& stage) { return stage.solo.items == 0; })) {
      continue;
    }
    costs.emplace_back();
    for (std::size_t index = 0; index < stages.size(); ++index) {
      const StageRound& timed =
          round.stages[index].solo.items > 0 ? round.stages[index] : totals[index];
      costs.back().push_back(
          cost_of(stages[index], at_delivered_size(timed, lines[index]), yield[index], steal));
    }
  }
  return costs;
}

}  // namespace funnel
