#include "system/machine/affinity.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <numeric>

#include "base/system_files.hpp"

namespace funnel {

namespace {

std::vector<int> cpus_in(const std::vector<cpu_set_t>& mask) {
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, mask.size() * sizeof(cpu_set_t), mask.data())) {
      cpus.push_back(static_cast<int>(cpu));
    }
  }
  return cpus;
}

}  // namespace

std::vector<int> allowed_cpus() {
  // One cpu_set_t holds 1024 CPUs, and the kernel refuses a mask that is smaller than its own.
  constexpr std::size_t kMaxSets = 1024;
  for (std::size_t sets = 1; sets <= kMaxSets; sets *= 2) {
    std::vector<cpu_set_t> mask(sets);
    if (sched_getaffinity(0, sets * sizeof(cpu_set_t), mask.data()) == 0) {
      return cpus_in(mask);
    }
    if (errno != EINVAL) {
      break;
    }
  }
  std::vector<int> online(static_cast<std::size_t>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN))));
  std::iota(online.begin(), online.end(), 0);
  return online;
}

std::set<int> parse_cpu_list(std::string_view text) {
  constexpr std::uint64_t kMaxCpus = 1U << 16U;
  std::set<int> cpus;
  for (const std::string_view range : system_files::pieces_of(text, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = system_files::to_number(range.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : system_files::to_number(range.substr(dash + 1));
    for (std::uint64_t cpu = first.value_or(kMaxCpus); last && *last < kMaxCpus && cpu <= *last;
         ++cpu) {
      cpus.insert(cpus.end(), static_cast<int>(cpu));
    }
  }
  return cpus;
}

std::string cpu_list_text(const std::set<int>& cpus) {
  std::string text;
  for (const int cpu : cpus) {
    if (!cpus.contains(cpu - 1)) {
      text += (text.empty() ? "" : ",") + std::to_string(cpu);
    } else if (!cpus.contains(cpu + 1)) {
      text += "-" + std::to_string(cpu);
    }
  }
  return text;
}

}  // namespace funnel
