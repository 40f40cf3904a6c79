#pragma once

#include "core/trace/step_analysis.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// A typical step on the host and on the GPU, whose gaps are coloured by their cause.
Figure step_timeline(const StepAnalysis& steps);

}  // namespace funnel::reporting
