#pragma once

#include <string>

#include "sampler/proc_file.hpp"
#include "sampler/stack_sample.hpp"

namespace funnel::sampling {

// What proc/ says of one thread.
class KernelThread {
 public:
  enum class Change : std::uint8_t { none, unknown, has_run, gone };

  // folder is proc/PID/task/TID.
  explicit KernelThread(const std::string& folder);

  // Since the last call. It takes one read.
  Change poll();
  // As of that call.
  [[nodiscard]] double cpu_seconds() const { return cpu_seconds_; }
  // Its id in the process's own PID namespace.
  [[nodiscard]] int inner_tid() const { return inner_tid_; }
  // Sets the name and the state.
  void read_state(ThreadSample& sample);

 private:
  std::string folder_;
  ProcFile schedstat_;
  ProcFile stat_;
  ProcFile syscall_;
  std::string counters_;
  double cpu_seconds_ = 0;
  int inner_tid_ = 0;
};

}  // namespace funnel::sampling
