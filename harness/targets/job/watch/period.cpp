#include "targets/job/watch/period.hpp"

#include <algorithm>

namespace funnel::watch {

void Average::add(const std::optional<double>& reading, double for_seconds) {
  if (reading) {
    *this += {*reading * for_seconds, for_seconds};
  }
}

Average& Average::operator+=(const Average& other) {
  sum += other.sum;
  seconds += other.seconds;
  return *this;
}

std::optional<double> Average::value() const {
  return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
}

Period& Period::operator+=(const Period& other) {
  start = seconds > 0 ? start : other.start;
  seconds += other.seconds;
  for (Average Period::* member :
       {&Period::cores, &Period::fleeting_cores, &Period::queued, &Period::blocked,
        &Period::saturated, &Period::saturated_workers, &Period::busy_processes, &Period::processes,
        &Period::threads, &Period::resident_bytes, &Period::private_bytes, &Period::read_rate,
        &Period::write_rate, &Period::throttled_share}) {
    this->*member += other.*member;
  }
  gpus.resize(std::max(gpus.size(), other.gpus.size()));
  for (std::size_t index = 0; index < other.gpus.size(); ++index) {
    gpus[index].job_has_context |= other.gpus[index].job_has_context;
    for (Average GpuPeriod::* member :
         {&GpuPeriod::utilization, &GpuPeriod::memory_bytes, &GpuPeriod::pcie_to_gpu,
          &GpuPeriod::pcie_from_gpu, &GpuPeriod::job_utilization, &GpuPeriod::job_memory_bytes}) {
      gpus[index].*member += other.gpus[index].*member;
    }
  }
  return *this;
}

std::optional<double> Period::highest(Average GpuPeriod::* figure) const {
  std::optional<double> most;
  for (const GpuPeriod& gpu : gpus) {
    most = std::max(most, (gpu.*figure).value());
  }
  return most;
}

bool Period::is_idle() const {
  return runnable() < 0.05 && blocked.or_zero() < 0.05 &&
         std::ranges::none_of(
             gpus, [](const GpuPeriod& gpu) { return gpu.job_utilization.sum > 0; });
}

Period total_of(std::span<const Period> periods) {
  Period total;
  for (const Period& period : periods) {
    total += period;
  }
  return total;
}

}  // namespace funnel::watch
