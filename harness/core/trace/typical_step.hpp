// One step's timeline, coarse enough to store and to draw.
#pragma once

#include <span>
#include <vector>

#include "core/trace/gpu_use.hpp"
#include "core/trace/step_analysis.hpp"

namespace funnel {

std::vector<NamedSpan> host_spans(const Timeline& timeline, const Contexts& contexts,
                                  const TimeSpan& step);
std::vector<NamedSpan> gpu_spans(std::span<const GpuStretch> stretches, const TimeSpan& step);

}  // namespace funnel
