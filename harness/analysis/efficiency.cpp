#include "analysis/efficiency.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/scaling.hpp"
#include "analysis/statistics.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

// Seconds per item, summed over the slices that are compared.
struct Spent {
  double elapsed = 0;
  double cpu = 0;
  double run_queue = 0;
  double in_source = 0;

  void add(const PipelineRound& slice) {
    elapsed += slice.seconds / slice.items;
    cpu += slice.cpu_seconds / slice.cpu_items;
    run_queue += slice.run_queue_seconds / slice.cpu_items;
    in_source += slice.source_items > 0 ? slice.source_seconds / slice.source_items : 0;
  }
};

bool reads_from_storage(const Analysis& rank) {
  const StageCost& source = rank.stages.front();
  return source.record.resource == FUNNEL_RESOURCE_DISK && source.cache_observed != "warm";
}

std::string cause_of_loss(const Spent& alone, const Spent& together,
                          std::span<const Analysis> ranks, std::span<const Hardware> hardware) {
  // First, since waiting for a device may spin a core.
  for (const char* device : {"gpu", "pcie"}) {
    const std::size_t bound = std::ranges::count_if(ranks, [device](const Analysis& rank) {
      return rank.limits.front().resource == device && !rank.limits.front().emulated;
    });
    if (2 * bound > ranks.size()) {
      return device;
    }
  }
  double busy_cores = 0;
  double cores = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    busy_cores += ranks[rank].measured.items_per_second * ranks[rank].measured.cpu_seconds_per_item;
    cores += hardware[rank].usable_cores;
  }
  if (busy_cores >= 0.85 * cores) {
    return "cores";
  }
  // Cores that are not full still delay a waking thread, and share caches and execution units.
  const double queued = together.run_queue - alone.run_queue;
  const double for_cores = queued + together.cpu - alone.cpu;
  const double for_storage = std::ranges::any_of(ranks, reads_from_storage)
                                 ? together.in_source - alone.in_source - std::max(queued, 0.0)
                                 : 0;
  const double lost =
      (together.elapsed - alone.elapsed) * ranks.front().stages.front().record.workers;
  if (std::max(for_cores, for_storage) < lost / 3) {
    return "unclear";
  }
  return for_storage > for_cores ? "storage" : "cores";
}

}  // namespace

std::optional<Efficiency> find_efficiency(const Measurement& measurement,
                                          std::span<const Analysis> ranks,
                                          std::span<const Hardware> hardware) {
  const std::vector<Round> totals = total_rounds(measurement);
  const double total = total_throughput(measurement).items_per_second;
  std::vector<Fraction> pairs;
  std::vector<double> means_alone;
  Spent alone;
  Spent together;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::vector<Round>& rounds = measurement.of_rank(rank).rounds;
    std::vector<double> rates_alone;
    for (std::size_t index = 0; index < rounds.size(); ++index) {
      const PipelineRound& lone = rounds[index].lone;
      if (lone.items == 0) {
        continue;
      }
      // A rank's usual part of the round's total is steadier than its own slice.
      const PipelineRound& all = totals[index].pipeline;
      pairs.push_back({all.items / all.seconds * ranks[rank].measured.items_per_second / total,
                       rates_alone.emplace_back(lone.items / lone.seconds)});
      alone.add(lone);
      together.add(rounds[index].pipeline);
    }
    if (!rates_alone.empty()) {
      means_alone.push_back(mean_of(rates_alone));
    }
  }
  if (pairs.empty()) {
    return std::nullopt;
  }
  const Ratio ratio = pooled_ratio(pairs);
  Efficiency efficiency{.one_rank_items_per_second = mean_of(means_alone), .share = ratio.value};
  if (pairs.size() >= kRoundsForInterval && ratio.margin) {
    efficiency.low = ratio.value * std::exp(-*ratio.margin);
    efficiency.high = ratio.value * std::exp(*ratio.margin);
  }
  // Without an interval, only a loss that noise could hardly give counts.
  if (efficiency.high ? efficiency.share < 0.9 && *efficiency.high < 1 : efficiency.share < 0.7) {
    efficiency.cause = cause_of_loss(alone, together, ranks, hardware);
  }
  return efficiency;
}

}  // namespace funnel
