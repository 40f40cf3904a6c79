// What proc/ says of a process or a thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct ProcessStat {
  std::string name;
  // R runnable, D waiting for I/O, Z ended, and so on.
  char state = '?';
  int parent = 0;
  double cpu_seconds = 0;
  // Of the children that it has waited for, and of theirs.
  double reaped_cpu_seconds = 0;
  // Since the machine started. With the id, it tells a process from a later one.
  double start_seconds = 0;
  std::uint64_t resident_bytes = 0;
};

// folder is proc/PID or proc/PID/task/TID. Nullopt if it is gone.
std::optional<ProcessStat> read_process_stat(const std::string& folder);

// The ids in proc/, or in proc/PID/task.
std::vector<int> numbered_entries(const std::string& folder);

// The parts of cmdline or environ. Nullopt if it is not ours to read.
std::optional<std::vector<std::string>> read_zero_separated(const std::filesystem::path& file);

}  // namespace funnel
