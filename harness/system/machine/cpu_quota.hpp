#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace funnel {

struct CpuQuota {
  double cores = 0;
  double period_seconds = 0;
  std::filesystem::path cgroup;  // the folder that sets it
};

// The tightest quota of a process's cgroup and its ancestors; of equal ones, the nearest.
std::optional<CpuQuota> find_cpu_quota(const std::filesystem::path& root,
                                       std::string_view process = "self");

}  // namespace funnel
