#include "system/machine/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <string>

#include "base/system_files.hpp"
#include "system/machine/cgroup.hpp"

namespace funnel {

namespace fs = std::filesystem;
using system_files::number_of;
using system_files::text_of;
using system_files::to_number;

namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

MemoryBudget host_budget(const fs::path& root) {
  const std::string meminfo = text_of(root / "proc/meminfo");
  const auto bytes = [&meminfo](const char* key) {
    return number_of(meminfo, key).value_or(0) * 1024;
  };
  std::uint64_t total = bytes("MemTotal");
  if (total == 0) {
    total = static_cast<std::uint64_t>(std::max(0L, sysconf(_SC_PHYS_PAGES))) *
            static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  }
  if (number_of(meminfo, "MemAvailable")) {
    return {total, bytes("MemAvailable")};
  }
  if (number_of(meminfo, "MemFree")) {
    return {total, bytes("MemFree") + bytes("Active(file)") + bytes("Inactive(file)")};
  }
  return {total, total};
}

MemoryBudget cgroup_budget(const fs::path& cgroup, bool is_v2) {
  const std::string stat = text_of(cgroup / "memory.stat");
  const auto file = [&cgroup](const char* name) { return to_number(text_of(cgroup / name)); };
  const auto counted = [&stat](const char* key) { return number_of(stat, key).value_or(0); };
  std::uint64_t limit = 0;
  std::uint64_t used = 0;
  std::uint64_t reclaimable = 0;
  if (is_v2) {
    // Past memory.high the kernel evicts the page cache and stalls the process.
    limit =
        std::min(file("memory.max").value_or(kUnlimited), file("memory.high").value_or(kUnlimited));
    used = file("memory.current").value_or(0);
    reclaimable = counted("active_file") + counted("inactive_file") + counted("slab_reclaimable");
  } else {
    // The hierarchical limit covers ancestors that a container's mount hides.
    limit = std::min(file("memory.limit_in_bytes").value_or(kUnlimited),
                     number_of(stat, "hierarchical_memory_limit").value_or(kUnlimited));
    used = file("memory.usage_in_bytes").value_or(0);
    reclaimable = counted("total_active_file") + counted("total_inactive_file");
  }
  const std::uint64_t held = used - std::min(used, reclaimable);
  return {limit, limit - std::min(limit, held)};
}

}  // namespace

MemoryBudget read_memory_budget(const fs::path& root) {
  MemoryBudget budget = host_budget(root);
  const CgroupChain chain = find_cgroups(root, "memory");
  for (const fs::path& cgroup : chain.folders) {
    const MemoryBudget allowed = cgroup_budget(cgroup, chain.is_v2);
    budget.total = std::min(budget.total, allowed.total);
    budget.available = std::min(budget.available, allowed.available);
  }
  budget.available = std::min(budget.available, budget.total);
  return budget;
}

}  // namespace funnel
