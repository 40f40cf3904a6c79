// Follows the GPU's time. Each gap ends with a launch, and what the host did meanwhile is its
// cause.
#pragma once

#include <vector>

#include "core/trace/loop_marks.hpp"
#include "core/trace/timeline.hpp"

namespace funnel {

struct GpuStretch : TimeSpan {
  GpuUse kind = GpuUse::compute;
  // For a gap.
  ContextId blamed = 0;
};

// In order, and without holes, from the GPU's first work to its last.
std::vector<GpuStretch> gpu_stretches(const Timeline& timeline);

}  // namespace funnel
