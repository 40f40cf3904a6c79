#include "targets/job/watch/candidates.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process_files.hpp"
#include "base/text.hpp"
#include "results/file/harmless.hpp"
#include "system/gpu/nvml.hpp"
#include "targets/job/watch/libraries.hpp"

namespace funnel::watch {

namespace {

std::map<int, ProcessStat> all_stats(const std::filesystem::path& proc) {
  std::map<int, ProcessStat> stats;
  for (const int pid : numbered_entries(proc)) {
    if (const auto stat = read_process_stat(proc / std::to_string(pid)); stat && pid != getpid()) {
      stats[pid] = *stat;
    }
  }
  return stats;
}

std::set<int> gpu_holders() {
  std::set<int> pids;
  if (const std::unique_ptr<Nvml> nvml = Nvml::open()) {
    for (const Nvml::Device device : nvml->devices()) {
      for (const GpuProcess& process :
           nvml->processes(device).value_or(std::vector<GpuProcess>{})) {
        pids.insert(static_cast<int>(process.pid));
      }
    }
  }
  return pids;
}

constexpr const char* kKernel = "notebook kernel";

bool is_kernel(const Candidate& candidate) {
  return std::ranges::count(candidate.reasons, kKernel) > 0;
}

void add_reasons(const std::filesystem::path& folder, bool on_gpu, Candidate& candidate) {
  // A smaller process cannot have a framework loaded, so skip its costly memory map.
  constexpr double kLeastBytes = 20e6;
  std::vector<std::string>& reasons = candidate.reasons;
  if (candidate.resident_bytes > kLeastBytes) {
    const Mapped mapped = mapped_in(read_file(folder / "maps").value_or(""));
    for (const auto& [name, path] : mapped.frameworks) {
      reasons.push_back(name);
    }
    if (mapped.frameworks.empty() && mapped.has_kind("cuda")) {
      reasons.emplace_back("CUDA libraries");
    }
  }
  if (on_gpu) {
    reasons.emplace_back("on a GPU");
  }
  if (reasons.empty() && candidate.cores >= 0.2) {
    reasons.emplace_back("busy");
  }
}

}  // namespace

std::vector<Candidate> likely_processes(const std::filesystem::path& root) {
  const std::filesystem::path proc = root / "proc";
  const std::map<int, ProcessStat> before = all_stats(proc);
  const double start = wall_seconds();
  const std::set<int> holders = gpu_holders();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const std::map<int, ProcessStat> stats = all_stats(proc);
  const double seconds = wall_seconds() - start;

  std::map<int, Candidate> found;
  for (const auto& [pid, stat] : stats) {
    const std::filesystem::path folder = proc / std::to_string(pid);
    const double earlier = before.contains(pid) ? before.at(pid).cpu_seconds : 0;
    const std::vector<std::string> words =
        read_zero_separated(folder / "cmdline").value_or(std::vector<std::string>{});
    Candidate candidate{.pid = pid,
                        .command = join(harmless_command(words, Digests::without), " "),
                        .cores = std::max(0.0, stat.cpu_seconds - earlier) / seconds,
                        .resident_bytes = static_cast<double>(stat.resident_bytes)};
    if (mentions_any(join(words, " "), {"ipykernel"})) {
      candidate.reasons.emplace_back(kKernel);
    }
    add_reasons(folder, holders.contains(pid), candidate);
    // The kernel's own threads have no command.
    if (!candidate.reasons.empty() && !candidate.command.empty()) {
      found[pid] = std::move(candidate);
    }
  }

  // A notebook's server may be a candidate too, but its kernels are jobs of their own.
  const auto owner_of = [&](int pid) {
    for (std::size_t steps = 0; steps < found.size() && found.contains(stats.at(pid).parent);
         ++steps) {
      const Candidate& parent = found.at(stats.at(pid).parent);
      if (is_kernel(found.at(pid)) && !is_kernel(parent)) {
        break;
      }
      pid = parent.pid;
    }
    return pid;
  };
  std::map<int, Candidate> owners;
  for (const auto& [pid, candidate] : found) {
    const int owner = owner_of(pid);
    Candidate& listed = owners.try_emplace(owner, found.at(owner)).first->second;
    listed.cores += owner == pid ? 0 : candidate.cores;
  }
  std::vector<Candidate> candidates;
  candidates.reserve(owners.size());
  for (auto& [pid, candidate] : owners) {
    candidates.push_back(std::move(candidate));
  }
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::cores);
  return candidates;
}

}  // namespace funnel::watch
