// How ranks share their hosts. Pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/spec/measurement.hpp"
#include "results/result/rank.hpp"

namespace funnel {

// What a rank knows of itself.
struct RankInfo {
  std::string build;
  Machine machine;
  std::set<int> cpus;
  // The same number for ranks under one CPU quota.
  std::uint64_t quota_group = 0;
  // As CUDA_VISIBLE_DEVICES would list them.
  std::vector<std::string> gpus;
};

// Each CPU is divided among the ranks that may run on it, and a quota among those under it. Ranks
// that see the same GPUs take them in turn.
std::vector<Rank> place_ranks(std::span<const RankInfo> ranks);

double total_cores(std::span<const Rank> ranks);

// If the launcher's binding leaves cores unused.
std::optional<Warning> binding_warning(std::span<const Rank> ranks);

// The first rank's measurement of a point, holding the others'. No rank counts the others as load.
Measurement combined(std::vector<Measurement> by_rank, std::span<const Rank> ranks);

}  // namespace funnel
