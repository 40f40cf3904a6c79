#include "targets/pipeline/ranks/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "core/analysis/efficiency.hpp"
#include "funnel/plugin.h"
#include "system/machine/affinity.hpp"

namespace funnel {

namespace {

Rank placed(const RankInfo& own, std::span<const RankInfo> ranks) {
  Rank rank{.machine = own.machine, .cpus = cpu_list_text(own.cpus)};
  std::map<int, int> users;
  int under_quota = 0;
  std::size_t gpu_turn = 0;
  for (const RankInfo& other : ranks) {
    if (!is_same_host(own.machine, other.machine)) {
      continue;
    }
    const bool is_earlier = &other < &own;
    rank.local_rank += is_earlier ? 1 : 0;
    gpu_turn += is_earlier && other.gpus == own.gpus ? 1 : 0;
    under_quota += other.quota_group == own.quota_group ? 1 : 0;
    for (const int cpu : other.cpus) {
      ++users[cpu];
    }
  }
  for (const int cpu : own.cpus) {
    rank.cores += 1.0 / users[cpu];
  }
  rank.sharers = static_cast<int>(std::lround(static_cast<double>(own.cpus.size()) / rank.cores));
  if (own.machine.cpu_quota) {
    rank.cores = std::min(rank.cores, *own.machine.cpu_quota / under_quota);
  }
  // Round, or three shares of a third could add up to just over one core and count as two.
  rank.cores = std::round(rank.cores * 1e6) / 1e6;
  rank.gpu = own.gpus.empty() ? "" : own.gpus[gpu_turn % own.gpus.size()];
  return rank;
}

// The share of one rank's CPUs that another may run on too.
double overlap(const Rank& one, const Rank& other) {
  if (!is_same_host(one.machine, other.machine)) {
    return 0;
  }
  const std::set<int> own = parse_cpu_list(one.cpus);
  const std::set<int> others = parse_cpu_list(other.cpus);
  return static_cast<double>(
             std::ranges::count_if(own, [&](int cpu) { return others.contains(cpu); })) /
         static_cast<double>(own.size());
}

std::string gpu_bus_of(const Measurement& measurement) {
  for (const StageRecord& stage : measurement.stages) {
    if (std::string bus = stage.fact(FUNNEL_FACT_PCI_BUS_ID); !bus.empty()) {
      return bus;
    }
  }
  return "";
}

std::optional<Warning> shared_gpu_warning(std::span<const Measurement> by_rank,
                                          std::span<const Rank> ranks) {
  std::map<std::string, std::size_t> users;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::string bus = gpu_bus_of(by_rank[rank]);
    const auto [user, is_first] = users.try_emplace(ranks[rank].machine.hostname + bus, rank);
    if (!bus.empty() && !is_first) {
      return Warning{kRanksShareGpu,
                     fmt::format("Ranks {} and {} on {} use the same GPU, {}. Start as many ranks "
                                 "on a host as it has GPUs.",
                                 user->second, rank, ranks[rank].machine.hostname, bus)};
    }
  }
  return std::nullopt;
}

std::optional<Warning> other_dataset_warning(const Measurement& first, const Measurement& own) {
  if (!own.dataset || !first.dataset || own.dataset->is_same_as(*first.dataset)) {
    return std::nullopt;
  }
  return Warning{"ranks_datasets_differ",
                 fmt::format("The dataset ({}) is not the same as rank 0's ({}), so the ranks' "
                             "shares may overlap, and their work may differ.",
                             counted(static_cast<double>(own.dataset->items), "item"),
                             counted(static_cast<double>(first.dataset->items), "item"))};
}

}  // namespace

std::vector<Rank> place_ranks(std::span<const RankInfo> ranks) {
  std::vector<Rank> all;
  all.reserve(ranks.size());
  for (const RankInfo& own : ranks) {
    all.push_back(placed(own, ranks));
  }
  return all;
}

double total_cores(std::span<const Rank> ranks) {
  double cores = 0;
  for (const Rank& rank : ranks) {
    cores += rank.cores;
  }
  // Round, so that six shares of a third make exactly two cores.
  return std::round(cores * 1e3) / 1e3;
}

std::optional<Warning> binding_warning(std::span<const Rank> ranks) {
  for (const Rank& rank : ranks) {
    std::set<int> used;
    for (const Rank& other : ranks) {
      if (rank.machine.physical_cores == 1 && is_same_host(rank.machine, other.machine)) {
        used.merge(parse_cpu_list(other.cpus));
      }
    }
    if (!used.empty() && std::cmp_less(used.size(), rank.machine.host_cpus)) {
      return Warning{
          "ranks_bound",
          fmt::format("The ranks on {} are bound to one core each, and may use {} of its "
                      "{} CPUs. If your training job is not, start Funnel with mpirun "
                      "--bind-to none, or srun --cpus-per-task.",
                      rank.machine.hostname, used.size(), rank.machine.host_cpus)};
    }
  }
  return std::nullopt;
}

Measurement combined(std::vector<Measurement> by_rank, std::span<const Rank> ranks) {
  const std::optional<Warning> shared_gpu = shared_gpu_warning(by_rank, ranks);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Measurement& own = by_rank[rank];
    for (std::size_t other = 0; other < ranks.size(); ++other) {
      own.load.other_cores -=
          other == rank ? 0 : by_rank[other].load.own_cores * overlap(ranks[other], ranks[rank]);
    }
    own.load.other_cores = std::max(own.load.other_cores, 0.0);
    for (const std::optional<Warning>& warning :
         {shared_gpu, other_dataset_warning(by_rank.front(), own)}) {
      if (warning) {
        own.warnings.push_back(*warning);
      }
    }
  }
  Measurement all = std::move(by_rank.front());
  for (Measurement& other : std::span(by_rank).subspan(1)) {
    all.skipped.insert(all.skipped.end(), other.skipped.begin(), other.skipped.end());
    all.other_ranks.push_back(std::move(other));
  }
  return all;
}

}  // namespace funnel
