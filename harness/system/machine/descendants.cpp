#include "system/machine/descendants.hpp"

#include <unistd.h>

#include <map>
#include <utility>

#include "base/process_files.hpp"
#include "base/system_files.hpp"

namespace funnel {

std::vector<ListedProcess> descendants(const std::set<int>& left_out) {
  std::multimap<int, ListedProcess> by_parent;
  for (const int pid : numbered_entries("/proc")) {
    if (const auto stat = read_process_stat("/proc/" + std::to_string(pid));
        stat && !left_out.contains(pid)) {
      by_parent.insert({stat->parent, {pid, *stat}});
    }
  }
  std::vector<ListedProcess> found;
  for (std::vector<int> parents{getpid()}; !parents.empty();) {
    if (const auto child = by_parent.extract(parents.back())) {
      parents.push_back(found.emplace_back(child.mapped()).first);
    } else {
      parents.pop_back();
    }
  }
  return found;
}

double descendants_cpu_seconds() {
  double seconds = read_process_stat("/proc/self").value_or(ProcessStat{}).reaped_cpu_seconds;
  for (const auto& [pid, stat] : descendants()) {
    seconds += stat.cpu_seconds + stat.reaped_cpu_seconds;
  }
  return seconds;
}

std::uint64_t descendants_memory_bytes() {
  std::uint64_t bytes = 0;
  for (const auto& [pid, stat] : descendants()) {
    const std::string sizes =
        system_files::text_of("/proc/" + std::to_string(pid) + "/smaps_rollup");
    bytes += system_files::number_of(sizes, "Pss").value_or(stat.resident_bytes / 1024) * 1024;
  }
  return bytes;
}

}  // namespace funnel
