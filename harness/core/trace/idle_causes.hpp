// Groups the GPU's gaps by their cause, and says what removing each could gain, and how.
#pragma once

#include <span>

#include "core/trace/gpu_use.hpp"
#include "core/trace/step_analysis.hpp"

namespace funnel {

// Adds the GPU's shares, causes and remedies. The stretches are those to explain, cut to the steps.
void explain_gpu_time(std::span<const GpuStretch> stretches, const Timeline& timeline,
                      const Contexts& contexts, const Trace& trace, StepAnalysis& steps);

}  // namespace funnel
