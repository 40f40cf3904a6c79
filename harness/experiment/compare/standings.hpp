// Which side is fastest and which cheapest, workload by workload.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "experiment/compare/side.hpp"

namespace funnel {

// A side's best point. Costs are in US dollars, and need a price; an epoch needs a dataset too.
struct Standing {
  const Side* side = nullptr;
  const PooledPoint* best = nullptr;
  std::optional<double> cost_per_million;
  std::optional<double> cost_per_epoch;

  // Under a cent, the dataset is only a sample, and the figure would be noise.
  [[nodiscard]] bool has_notable_epoch() const { return cost_per_epoch >= 0.01; }
};

// For any measured point of the side.
Standing standing_of(const Side& side, const PooledPoint& best);

struct Winner {
  const Side* side = nullptr;
  // Those that the runs cannot tell from it.
  std::vector<const Side*> tied_with;
};

struct Standings {
  Params workload;
  // The sides that measured the workload, in their order.
  std::vector<Standing> entries;
  // Each takes two entries; the cheapest, two with prices.
  std::optional<Winner> fastest;
  std::optional<Winner> cheapest;
  // Whether the sides differ in dataset, pipeline, cache mode or emulation.
  bool did_other_work = false;
};

// The best point of each of a side's workloads, in the sweep's order.
std::vector<const PooledPoint*> best_points(const Side& side);

// Empty for plain Google Benchmark files, whose benchmarks do not compete.
std::vector<Standings> standings_of(std::span<const Side> sides);

// "Fastest: a. Cheapest: b, though the runs cannot tell it from c.", or nothing.
std::string winners_text(const Standings& standings);

// "The GPU is emulated", with the sides' labels if it is not so in all. Empty if in none.
std::string emulation_title(std::span<const Side> sides);
// What follows that.
inline constexpr const char* kEmulationText =
    "A stage sleeps in its place, and figures that it sets are marked (emulated).";

}  // namespace funnel
