// Counters that show what else went on. They only grow: subtract two readings.
#pragma once

#include <cstdint>
#include <filesystem>

#include "system/machine/machine.hpp"

namespace funnel {

struct LoadCounters {
  // Summed over the CPUs in the affinity mask. Busy leaves out idle, iowait and steal.
  double steal_seconds = 0;
  double busy_seconds = 0;
  // Of the cgroup with the tightest quota; zero without a quota.
  std::uint64_t throttled_periods = 0;
  std::uint64_t periods = 0;
};

LoadCounters read_load(const std::filesystem::path& root = system_root());

// Fills the last three from a cgroup's folder.
void add_throttling(const std::filesystem::path& cgroup, LoadCounters& load);

// Processes killed for want of memory: this cgroup's count, else the machine's.
std::uint64_t read_oom_kills(const std::filesystem::path& root = system_root());

}  // namespace funnel
