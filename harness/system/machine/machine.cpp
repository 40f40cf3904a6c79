#include "system/machine/machine.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <vector>

#include "base/system_files.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/cpu_quota.hpp"
#include "system/machine/memory.hpp"

namespace funnel {

namespace fs = std::filesystem;
using system_files::text_of;

namespace {

// Only EC2 puts the instance type there. Other clouds give one product name for all types, and so
// do EC2's Xen instances ("HVM domU").
std::string read_instance_type(const fs::path& root) {
  const fs::path dmi = root / "sys/class/dmi/id";
  const std::string product = text_of(dmi / "product_name");
  const bool looks_like_type =
      system_files::pieces_of(product, '.').size() == 2 &&
      product.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
  return looks_like_type && text_of(dmi / "sys_vendor") == "Amazon EC2" ? product : "";
}

std::string read_cpu_model(const fs::path& root) {
  const std::string cpuinfo = text_of(root / "proc/cpuinfo");
  // x86, then Arm boards.
  for (const char* key : {"model name", "Model", "Hardware"}) {
    if (const auto model = system_files::value_of(cpuinfo, key); !model.empty()) {
      return std::string(model);
    }
  }
  // Arm servers give only numbers.
  const auto part = system_files::value_of(cpuinfo, "CPU part");
  if (part.empty()) {
    return "";
  }
  return fmt::format("Arm (implementer {}, part {})",
                     system_files::value_of(cpuinfo, "CPU implementer"), part);
}

int count_host_cpus(const fs::path& root) {
  const std::size_t count = parse_cpu_list(text_of(root / "sys/devices/system/cpu/online")).size();
  return static_cast<int>(count > 0 ? static_cast<long>(count) : sysconf(_SC_NPROCESSORS_ONLN));
}

int count_physical_cores(const fs::path& root, const std::vector<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const std::string siblings = text_of(
        root / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
  }
  return static_cast<int>(cores.size());
}

std::string text_or(const fs::path& file, const char* fallback) {
  const std::string text = text_of(file);
  return text.empty() ? fallback : text;
}

}  // namespace

fs::path system_root() {
  const char* chosen = std::getenv("FUNNEL_SYSTEM_ROOT");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/";
}

Machine read_machine(const fs::path& root) {
  Machine machine;
  utsname names{};
  uname(&names);
  machine.hostname = text_or(root / "proc/sys/kernel/hostname", names.nodename);
  machine.kernel = text_or(root / "proc/sys/kernel/osrelease", names.release);
  machine.instance_type = read_instance_type(root);
  machine.cpu_model = read_cpu_model(root);
  machine.boot_id = text_of(root / "proc/sys/kernel/random/boot_id");

  const std::vector<int> cpus = allowed_cpus();
  machine.affinity_cpus = static_cast<int>(cpus.size());
  machine.host_cpus = std::max(count_host_cpus(root), machine.affinity_cpus);
  machine.physical_cores = count_physical_cores(root, cpus);
  machine.usable_cores = machine.affinity_cpus;
  if (const auto quota = find_cpu_quota(root)) {
    machine.cpu_quota = quota->cores;
    machine.quota_period_seconds = quota->period_seconds;
    machine.usable_cores = std::min(machine.usable_cores, quota->cores);
  }

  const MemoryBudget memory = read_memory_budget(root);
  machine.memory_bytes = memory.total;
  machine.available_bytes = memory.available;
  return machine;
}

}  // namespace funnel
