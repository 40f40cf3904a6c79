// What this process may use of the machine that it runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace funnel {

// What cannot be found out is left empty, or falls back on what the C library says.
struct Machine {
  std::string hostname;
  std::string instance_type;  // only where the firmware names one
  std::string cpu_model;
  std::string kernel;
  // Containers on one running machine share it, whatever their host names.
  std::string boot_id;
  int host_cpus = 0;
  int affinity_cpus = 0;
  int physical_cores = 0;           // among the affinity mask
  std::optional<double> cpu_quota;  // in cores: the tightest of this cgroup and its ancestors
  double quota_period_seconds = 0;
  double usable_cores = 0;         // min(affinity, quota), may be fractional
  std::uint64_t memory_bytes = 0;  // min(MemTotal, cgroup limits)
  // What new allocations or the page cache can have: the least of MemAvailable and, for each
  // limited cgroup, its limit minus the use that cannot be reclaimed.
  std::uint64_t available_bytes = 0;
};

// Where proc/ and sys/ are read: $FUNNEL_SYSTEM_ROOT, or "/".
std::filesystem::path system_root();

Machine read_machine(const std::filesystem::path& root = system_root());

}  // namespace funnel
