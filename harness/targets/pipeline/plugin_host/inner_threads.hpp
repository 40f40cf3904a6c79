// Makes the thread pools of the libraries that a plugin links obey inner_threads.
#pragma once

#include <span>
#include <vector>

#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel {

// OpenCV's and OpenBLAS's pools belong to the process, so each gets the most that a stage linking
// it is allowed. Call it while no stage runs.
void size_process_pools(std::span<const StageSpec> stages);

// OpenMP's and MKL's pools belong to the calling thread.
class ThreadPools {
 public:
  explicit ThreadPools(const Stage& stage);
  // Call on the worker's thread, before the stage.
  void apply() const;

 private:
  std::vector<void (*)(int)> setters_;
  int threads_;
};

}  // namespace funnel
