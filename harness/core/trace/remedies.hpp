#pragma once

#include <string>

#include "core/trace/step_analysis.hpp"
#include "core/trace/timeline.hpp"

namespace funnel {

// What to change, for one kind of the GPU's time. It may be nothing.
std::string remedy_for(GpuUse kind, const GpuTime& gpu);

}  // namespace funnel
