#include "system/machine/cgroup.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/system_files.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/mounts.hpp"

namespace funnel {

namespace fs = std::filesystem;
using system_files::pieces_of;
using system_files::text_of;

namespace {

struct Membership {
  bool is_v2 = false;
  fs::path cgroup;
};

struct Mount {
  fs::path cgroup;  // the one that appears at the mount point
  fs::path point;
};

bool lists(std::string_view comma_separated, std::string_view name) {
  const auto names = pieces_of(comma_separated, ',');
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Lines read "ID:CONTROLLERS:PATH", with no controllers for v2.
std::optional<Membership> find_membership(const fs::path& file, std::string_view controller) {
  std::optional<Membership> unified;
  const std::string text = text_of(file);
  for (const std::string_view line : pieces_of(text, '\n')) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) {
      continue;
    }
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (lists(controllers, controller)) {
      return Membership{false, line.substr(second + 1)};
    }
    if (controllers.empty()) {
      unified = Membership{true, line.substr(second + 1)};
    }
  }
  return unified;
}

std::vector<Mount> find_mounts(const fs::path& root, bool is_v2, std::string_view controller) {
  std::vector<Mount> mounts;
  for (const MountEntry& entry : read_mounts(root)) {
    if (is_v2 ? entry.type == "cgroup2"
              : (entry.type == "cgroup" && lists(entry.options, controller))) {
      Mount mount{entry.shown, entry.point};
      // A later mount at the same point hides an earlier one.
      std::erase_if(mounts, [&mount](const Mount& old) { return old.point == mount.point; });
      mounts.push_back(std::move(mount));
    }
  }
  if (mounts.empty()) {
    const fs::path usual = "/sys/fs/cgroup";
    mounts.push_back({"/", is_v2 ? usual : usual / controller});
  }
  return mounts;
}

// Empty if the mount does not show that cgroup.
std::vector<fs::path> folders_under(const fs::path& root, const Mount& mount,
                                    const fs::path& cgroup) {
  const fs::path below = cgroup.lexically_relative(mount.cgroup);
  if (below.empty() || *below.begin() == "..") {
    return {};
  }
  std::vector<fs::path> folders{root / mount.point.relative_path()};
  for (const fs::path& name : below) {
    if (!name.empty() && name != ".") {
      folders.push_back(folders.back() / name);
    }
  }
  std::reverse(folders.begin(), folders.end());
  return folders;
}

}  // namespace

CgroupChain find_cgroups(const fs::path& root, std::string_view controller,
                         std::string_view process) {
  const auto membership = find_membership(root / "proc" / process / "cgroup", controller);
  if (!membership) {
    return {};
  }
  CgroupChain chain{membership->is_v2, {}};
  const std::vector<Mount> mounts = find_mounts(root, chain.is_v2, controller);
  for (const Mount& mount : mounts) {
    std::vector<fs::path> folders = folders_under(root, mount, membership->cgroup);
    if (folders.size() > chain.folders.size()) {
      chain.folders = std::move(folders);
    }
  }
  if (chain.folders.empty()) {
    // The two files name the cgroup from different namespaces: a container mounts its own.
    chain.folders.push_back(root / mounts.front().point.relative_path());
  }
  return chain;
}

std::set<int> cpus_available_to(const std::filesystem::path& root, std::string_view process) {
  const CgroupChain chain = find_cgroups(root, "cpuset", process);
  for (const std::filesystem::path& cgroup : chain.folders) {
    std::set<int> cpus = parse_cpu_list(system_files::text_of(
        cgroup / (chain.is_v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus")));
    if (!cpus.empty()) {
      return cpus;
    }
  }
  return parse_cpu_list(system_files::text_of(root / "sys/devices/system/cpu/online"));
}

}  // namespace funnel
