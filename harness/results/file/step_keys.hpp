// What recorded steps showed: "step_time", and where a GPU worked also "gpu_time".
#pragma once

#include <optional>

#include "core/trace/step_analysis.hpp"
#include "results/file/keys.hpp"

namespace funnel {

void step_keys(Keys& keys, std::optional<StepAnalysis>& steps);

}  // namespace funnel
