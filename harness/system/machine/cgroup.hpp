// Finds the folders of the cgroups that govern a process.
#pragma once

#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

namespace funnel {

struct CgroupChain {
  bool is_v2 = false;
  // The process's own cgroup, then each ancestor that the mount shows. Empty without cgroups.
  std::vector<std::filesystem::path> folders;
};

// controller is "cpu", "cpuset" or "memory". On a hybrid system it belongs to v1 if it is listed
// there.
CgroupChain find_cgroups(const std::filesystem::path& root, std::string_view controller,
                         std::string_view process = "self");

// The CPUs that its cpuset allows, whatever its own affinity mask is.
std::set<int> cpus_available_to(const std::filesystem::path& root, std::string_view process);

}  // namespace funnel
