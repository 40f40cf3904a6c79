// What a job's processes have loaded and were given, as opposed to what they do.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "system/machine/cpu_quota.hpp"
#include "system/machine/shared_memory.hpp"
#include "targets/job/watch/libraries.hpp"

namespace funnel::watch {

struct Survey {
  // Of the first process.
  std::vector<std::string> command;
  // A folder among its arguments.
  std::optional<std::string> likely_dataset;
  std::optional<CpuQuota> quota;
  std::optional<SharedMemory> shared_memory;
  // The CPUs that its cgroup allows, or else the machine's.
  std::set<int> available_cpus;

  Mapped mapped;
  // The processes that have the driver's library mapped.
  std::set<int> driver_users;
  bool maps_read = false;
  bool maps_refused = false;
  // Those that steer threads and GPUs, as each process was started with them.
  std::map<std::string, std::set<std::string>> variables;
  // Those that had no CUDA_VISIBLE_DEVICES when last seen, and had loaded something that can use a
  // GPU. A launcher has not, and may set the variable for its child alone.
  std::set<int> free_to_use_gpus;

  // The CPUs that any thread, and that any busy thread, may run on.
  std::set<int> allowed_cpus;
  std::set<int> busy_cpus;
  // A narrow mask that had more busy threads than CPUs, and in how many of the looks at them.
  std::set<int> crowded_cpus;
  int crowded_looks = 0;
  int looks = 0;

  [[nodiscard]] bool is_crowded() const { return 2 * crowded_looks > looks; }
  // In all of its processes that have the variable.
  [[nodiscard]] bool is_set_to(const std::string& name, const std::string& value) const {
    return variables.contains(name) && variables.at(name) == std::set{value};
  }
  // The command's name, if it is one like docker or srun.
  [[nodiscard]] std::string launcher() const;

  // What the job could use if its busy threads were as many as it liked.
  [[nodiscard]] double usable_cores() const;
};

// These add to what earlier looks found. root is where proc/ and sys/ are read.
void survey_first_process(const std::filesystem::path& root, int pid, Survey& survey);
void survey_process(const std::filesystem::path& root, int pid, Survey& survey);
// This one replaces it, unless there is no busy thread.
void survey_busy_threads(const std::vector<std::string>& folders, Survey& survey);

}  // namespace funnel::watch
