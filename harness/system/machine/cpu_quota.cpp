#include "system/machine/cpu_quota.hpp"

#include <string>

#include "base/system_files.hpp"
#include "system/machine/cgroup.hpp"

namespace funnel {

namespace fs = std::filesystem;
using system_files::text_of;
using system_files::to_number;

namespace {

std::optional<CpuQuota> quota_of(const fs::path& cgroup, bool is_v2) {
  const std::string text =
      is_v2 ? text_of(cgroup / "cpu.max")
            : text_of(cgroup / "cpu.cfs_quota_us") + " " + text_of(cgroup / "cpu.cfs_period_us");
  const auto words = system_files::pieces_of(text, ' ');
  if (words.size() != 2) {
    return std::nullopt;
  }
  // No quota reads "max" in v2 and -1 in v1.
  const auto quota_us = static_cast<double>(to_number(words[0]).value_or(0));
  const auto period_us = static_cast<double>(to_number(words[1]).value_or(0));
  if (quota_us == 0 || period_us == 0) {
    return std::nullopt;
  }
  return CpuQuota{quota_us / period_us, period_us / 1e6, cgroup};
}

}  // namespace

std::optional<CpuQuota> find_cpu_quota(const fs::path& root, std::string_view process) {
  const CgroupChain chain = find_cgroups(root, "cpu", process);
  std::optional<CpuQuota> tightest;
  for (const fs::path& cgroup : chain.folders) {
    const auto quota = quota_of(cgroup, chain.is_v2);
    if (quota && (!tightest || quota->cores < tightest->cores)) {
      tightest = quota;
    }
  }
  return tightest;
}

}  // namespace funnel
