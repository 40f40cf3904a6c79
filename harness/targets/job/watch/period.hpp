// What a job did during a stretch of time.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace funnel::watch {

// An average over the time in which there was a reading.
struct Average {
  double sum = 0;
  double seconds = 0;

  void add(const std::optional<double>& reading, double for_seconds);
  Average& operator+=(const Average& other);
  [[nodiscard]] std::optional<double> value() const;
  [[nodiscard]] double or_zero() const { return value().value_or(0); }
};

struct GpuPeriod {
  // Of the whole device, whoever uses it.
  Average utilization;
  Average memory_bytes;
  Average pcie_to_gpu;
  Average pcie_from_gpu;
  // Of the job's own processes, where NVML tells them apart.
  Average job_utilization;
  Average job_memory_bytes;
  bool job_has_context = false;
};

struct Period {
  double start = 0;
  double seconds = 0;
  Average cores;
  // The cores wanted by processes or threads too short-lived to be seen twice.
  Average fleeting_cores;
  // Threads that are ready to run but have no core, and those that wait for I/O.
  Average queued;
  Average blocked;
  // Threads that hardly ever sleep, and how many of them are in worker processes.
  Average saturated;
  Average saturated_workers;
  // Processes that use about a core or more.
  Average busy_processes;
  Average processes;
  Average threads;
  Average resident_bytes;
  // Without files, and with a page that several of its processes share counted once. Rarely read.
  Average private_bytes;
  // Bytes a second, to and from storage.
  Average read_rate;
  Average write_rate;
  // Of the quota's periods.
  Average throttled_share;
  std::vector<GpuPeriod> gpus;

  // For the stretch that follows.
  Period& operator+=(const Period& other);
  [[nodiscard]] double runnable() const { return cores.or_zero() + queued.or_zero(); }
  // The highest among the GPUs.
  [[nodiscard]] std::optional<double> highest(Average GpuPeriod::* figure) const;
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] bool is_too_short() const { return seconds < 0.1; }
};

Period total_of(std::span<const Period> periods);

}  // namespace funnel::watch
