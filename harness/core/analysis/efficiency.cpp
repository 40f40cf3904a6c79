#include "core/analysis/efficiency.hpp"

#include <algorithm>
#include <cmath>

#include "core/analysis/scaling.hpp"
#include "core/analysis/statistics.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

// Seconds per item, summed over the windows that are compared.
struct Spent {
  double elapsed = 0;
  double cpu = 0;
  double run_queue = 0;
  double in_source = 0;

  void add(const PipelineRound& window) {
    elapsed += window.seconds / window.items;
    cpu += window.cpu_seconds / window.cpu_items;
    run_queue += window.run_queue_seconds / window.cpu_items;
    in_source += window.source_items > 0 ? window.source_seconds / window.source_items : 0;
  }
};

// Whether a device is most ranks' tightest limit.
bool binds(const char* device, std::span<const Analysis> ranks) {
  const std::size_t bound = std::ranges::count_if(ranks, [device](const Analysis& rank) {
    return rank.limits.front().resource == device && !rank.limits.front().emulated;
  });
  return 2 * bound > ranks.size();
}

double busy_share_of_cores(std::span<const Analysis> ranks, std::span<const Hardware> hardware) {
  double busy = 0;
  double cores = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    busy += ranks[rank].measured.items_per_second * ranks[rank].measured.cpu_seconds_per_item;
    cores += hardware[rank].usable_cores;
  }
  return busy / cores;
}

std::string cause_of_loss(const Spent& alone, const Spent& together,
                          std::span<const Analysis> ranks, std::span<const Hardware> hardware) {
  // First, since waiting for a GPU may spin a core.
  if (binds("gpu", ranks) &&
      std::ranges::count(ranks.front().warnings, kRanksShareGpu, &Warning::id) > 0) {
    return "gpu";
  }
  const double busy = busy_share_of_cores(ranks, hardware);
  if (busy >= 0.85) {
    return "cores";
  }
  if (binds("pcie", ranks)) {
    return "pcie";
  }
  // A source of another kind may work in a process of its own, whose waits for a core are unseen.
  const bool may_use_storage = std::ranges::any_of(ranks, [busy](const Analysis& rank) {
    const StageCost& source = rank.stages.front();
    return source.record.source && source.cache_observed != "warm" &&
           (source.record.resource == FUNNEL_RESOURCE_DISK || busy < 0.5);
  });
  // Cores that are not full still delay a waking thread, and share caches and execution units.
  const double queued = together.run_queue - alone.run_queue;
  const double for_cores = queued + together.cpu - alone.cpu;
  const double for_storage =
      may_use_storage ? together.in_source - alone.in_source - std::max(for_cores, 0.0) : 0;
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

  Spent alone;
  Spent together;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::vector<Round>& rounds = measurement.of_rank(rank).rounds;

    for (std::size_t index = 0; index < rounds.size(); ++index) {
      const PipelineRound& lone = rounds[index].lone;
      if (lone.items == 0) {
        continue;
      }
      // Use the rank's average share of each round's total, which is steadier than its own window.
      const PipelineRound& all = totals[index].pipeline;
      pairs.push_back({all.items / all.seconds * ranks[rank].measured.items_per_second / total,
                       lone.items / lone.seconds});
      alone.add(lone);
      together.add(rounds[index].pipeline);
    }
  }
  if (pairs.empty()) {
    return std::nullopt;
  }
  const Ratio ratio = serial_ratio(pairs);
  Efficiency efficiency{
      .ratio = ratio.value,
      .one_rank_items_per_second = total / static_cast<double>(ranks.size()) / ratio.value};
  if (pairs.size() >= kRoundsForInterval && ratio.margin) {
    efficiency.low = ratio.value * std::exp(-*ratio.margin);
    efficiency.high = ratio.value * std::exp(*ratio.margin);
  }
  // Without an interval, only a loss that noise could hardly give counts.
  if (efficiency.high ? efficiency.ratio < 0.9 && *efficiency.high < 1 : efficiency.ratio < 0.7) {
    efficiency.cause = cause_of_loss(alone, together, ranks, hardware);
  }
  return efficiency;
}

}  // namespace funnel
