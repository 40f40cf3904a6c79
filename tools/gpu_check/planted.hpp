// Checks what Funnel says of recorded steps, on the loops of planted_jobs.py.
#pragma once

#include <string>
#include <vector>

#include "gpu_check/runner.hpp"

namespace funnel::gpu_check {

// `explained` is that of funnel run. The other two are the script's own timings.
Row judge_planted(const std::string& fault, const Run& explained, const Run& timed,
                  const Run& fixed);
Row judge_healthy(const Run& explained);

// Only where PyTorch has a GPU.
std::vector<Row> check_planted(Runner& runner);

}  // namespace funnel::gpu_check
