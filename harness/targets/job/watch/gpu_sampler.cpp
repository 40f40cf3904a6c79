#include "targets/job/watch/gpu_sampler.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/clock.hpp"

namespace funnel::watch {

GpuSampler::GpuSampler(std::filesystem::path root) : root_(std::move(root)) {
  Nvml::Failure failure{};
  nvml_ = Nvml::open(&failure);
  if (!nvml_) {
    failure_ = failure;
    return;
  }
  devices_ = nvml_->devices();
  for (const Nvml::Device device : devices_) {
    sightings_.push_back({.identity = nvml_->identify(device)});
  }
  last_sample_microseconds_.assign(devices_.size(),
                                   static_cast<std::uint64_t>(read_clock(CLOCK_REALTIME) * 1e6));
}

bool GpuSampler::is_visible(unsigned pid) const {
  std::error_code ignored;
  return std::filesystem::exists(root_ / "proc" / std::to_string(pid), ignored);
}

std::optional<GpuSampler::Holders> GpuSampler::holders_of(std::size_t gpu,
                                                          const std::vector<int>& job,
                                                          const std::set<int>& driver_users) {
  const std::optional<std::vector<GpuProcess>> listed = nvml_->processes(devices_[gpu]);
  if (!listed) {
    return std::nullopt;
  }
  GpuSightings& seen = sightings_[gpu];
  const bool host_ids = std::ranges::any_of(*listed, [&](const GpuProcess& process) {
    // The driver still lists a process for a moment after it has ended.
    return !is_visible(process.pid) && !seen.job_processes.contains(static_cast<int>(process.pid));
  });
  Holders holders;
  for (const GpuProcess& process : *listed) {
    const auto pid = static_cast<int>(process.pid);
    // Among the host's ids, one may equal one of the job's by chance.
    const bool matches =
        std::ranges::count(job, pid) > 0 && (!host_ids || driver_users.contains(pid));
    if (!matches && !seen.job_processes.contains(pid)) {
      holders.others.insert(process.pid);
      continue;
    }
    holders.of_job.insert(pid);
    if (process.memory_bytes) {
      holders.job_memory_bytes =
          holders.job_memory_bytes.value_or(0) + static_cast<double>(*process.memory_bytes);
    }
  }
  seen.processes_listed = true;
  seen.unmatched_processes = seen.unmatched_processes || host_ids;
  seen.other_processes = seen.other_processes || !holders.others.empty();
  seen.job_processes.insert(holders.of_job.begin(), holders.of_job.end());
  if (holders.job_memory_bytes) {
    seen.job_memory_bytes = std::max(seen.job_memory_bytes.value_or(0),
                                     static_cast<std::uint64_t>(*holders.job_memory_bytes));
  }
  return holders;
}

// Nullopt where the work cannot be put down to anyone.
std::optional<double> GpuSampler::job_utilization(std::size_t gpu, const Holders& holders,
                                                  const std::optional<double>& of_device) {
  std::uint64_t& last = last_sample_microseconds_[gpu];
  const auto samples = nvml_->process_utilization(devices_[gpu], last);
  if (!samples || samples->empty()) {
    // The device's figure is the job's where it is alone, and bounds the job's where it is zero.
    return holders.others.empty() || of_device == 0 ? of_device : std::nullopt;
  }
  std::map<unsigned, Average> by_process;
  for (const ProcessUtilization& sample : *samples) {
    last = std::max(last, sample.microseconds);
    by_process[sample.pid].add(sample.percent, 1);
  }
  double percent = 0;
  for (const auto& [pid, average] : by_process) {
    if (holders.of_job.contains(static_cast<int>(pid))) {
      percent += average.or_zero();
    } else if (!holders.others.contains(pid) || !is_visible(pid)) {
      // Some drivers list a container's ids, and yet put the host's in these samples.
      return std::nullopt;
    }
  }
  return std::min(percent, 100.0);
}

std::vector<GpuPeriod> GpuSampler::sample(const std::vector<int>& job,
                                          const std::set<int>& driver_users, double seconds) {
  constexpr double kLoadedPercent = 30;
  std::vector<GpuPeriod> periods(devices_.size());
  ++turn_;
  for (std::size_t gpu = 0; gpu < devices_.size(); ++gpu) {
    GpuPeriod& period = periods[gpu];
    GpuSightings& seen = sightings_[gpu];
    const GpuState& state = seen.state = nvml_->read(devices_[gpu]);
    period.utilization.add(state.utilization_percent, seconds);
    period.memory_bytes.add(state.memory_used_bytes, seconds);
    if (state.utilization_percent >= kLoadedPercent) {
      seen.loaded_pcie_generation = std::max(seen.loaded_pcie_generation, state.pcie_generation);
      seen.loaded_pcie_width = std::max(seen.loaded_pcie_width, state.pcie_width);
    }
    if (gpu == turn_ % devices_.size()) {
      period.pcie_to_gpu.add(nvml_->pcie_bytes_per_second(devices_[gpu], true), seconds);
      period.pcie_from_gpu.add(nvml_->pcie_bytes_per_second(devices_[gpu], false), seconds);
    }
    const std::optional<Holders> holders = holders_of(gpu, job, driver_users);
    if (!holders || holders->of_job.empty()) {
      period.job_utilization.add(
          holders && !seen.unmatched_processes ? std::optional(0.0) : std::nullopt, seconds);
      continue;
    }
    period.job_has_context = true;
    period.job_memory_bytes.add(holders->job_memory_bytes, seconds);
    period.job_utilization.add(job_utilization(gpu, *holders, state.utilization_percent), seconds);
  }
  return periods;
}

}  // namespace funnel::watch
