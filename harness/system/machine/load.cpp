#include "system/machine/load.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/system_files.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/cgroup.hpp"
#include "system/machine/cpu_quota.hpp"

namespace funnel {

namespace fs = std::filesystem;
using system_files::number_of;
using system_files::pieces_of;
using system_files::text_of;
using system_files::to_number;

namespace {

// The columns of a "cpuN" line. The guest columns after these are already part of user and nice.
enum Column { kName, kUser, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq, kSteal };

void add_cpu_times(const fs::path& root, LoadCounters& load) {
  const std::vector<int> cpus = allowed_cpus();
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  const std::string stat = text_of(root / "proc/stat");
  for (const std::string_view line : pieces_of(stat, '\n')) {
    if (!line.starts_with("cpu")) {
      continue;
    }
    const auto columns = pieces_of(line, ' ');
    const auto cpu = to_number(columns[kName].substr(3));
    if (!cpu || !std::binary_search(cpus.begin(), cpus.end(), static_cast<int>(*cpu))) {
      continue;
    }
    const auto seconds = [&](std::size_t column) {
      const auto ticks = column < columns.size() ? to_number(columns[column]) : std::nullopt;
      return static_cast<double>(ticks.value_or(0)) / ticks_per_second;
    };
    for (const Column busy : {kUser, kNice, kSystem, kIrq, kSoftIrq}) {
      load.busy_seconds += seconds(busy);
    }
    load.steal_seconds += seconds(kSteal);
  }
}

}  // namespace

void add_throttling(const fs::path& cgroup, LoadCounters& load) {
  const std::string stat = text_of(cgroup / "cpu.stat");
  load.periods = number_of(stat, "nr_periods").value_or(0);
  load.throttled_periods = number_of(stat, "nr_throttled").value_or(0);
}

LoadCounters read_load(const fs::path& root) {
  LoadCounters load;
  add_cpu_times(root, load);
  if (const auto quota = find_cpu_quota(root)) {
    add_throttling(quota->cgroup, load);
  }
  return load;
}

std::uint64_t read_oom_kills(const fs::path& root) {
  const CgroupChain chain = find_cgroups(root, "memory");
  // Where the memory controller is off for a cgroup, its nearest ancestor with one keeps the count.
  for (const fs::path& cgroup : chain.folders) {
    const std::string events =
        text_of(cgroup / (chain.is_v2 ? "memory.events" : "memory.oom_control"));
    if (const auto kills = number_of(events, "oom_kill")) {
      return *kills;
    }
  }
  return number_of(text_of(root / "proc/vmstat"), "oom_kill").value_or(0);
}

}  // namespace funnel
