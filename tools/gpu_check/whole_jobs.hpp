// Checks Funnel's figures for whole jobs against plain PyTorch programs that do the same.
#pragma once

#include <string>

#include "gpu_check/report.hpp"
#include "gpu_check/runner.hpp"

namespace funnel::gpu_check {

// With `or_faster` the ratio must reach 1, and otherwise lie within 10% of it.
Row judge_ratio(const std::string& name, double funnels, double plain, bool or_faster = false);

Section check_whole_jobs(const Jobs& jobs, Runner& runner, bool needs_pytorch);

}  // namespace funnel::gpu_check
