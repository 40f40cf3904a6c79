// Checks funnel doctor and funnel watch, on processes whose use of the GPU is known.
#pragma once

#include <string>
#include <vector>

#include "gpu_check/runner.hpp"

namespace funnel::gpu_check {

// What funnel watch must say of a process.
struct Expected {
  std::vector<std::string> states;
  // Empty if any will do.
  std::string bound;
};

Row judge_doctor(const Run& run);
Row judge_watch(const std::string& name, const Run& run, const Expected& expected);

// Nothing is run if there is no busy job.
std::vector<Row> check_diagnostics(const std::vector<Case>& busy_jobs, Runner& runner,
                                   bool needs_pytorch);
// For a loop that waits for data only while the GPU is busy.
Row judge_covered_wait(const std::string& name, const Run& run);

}  // namespace funnel::gpu_check
