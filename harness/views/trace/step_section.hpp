// Inside the step: why the GPU is idle, or without one where the host's time goes.
#pragma once

#include <string>

#include "core/trace/step_analysis.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// What holds the step back, in a sentence or two.
std::string step_headline(const StepAnalysis& steps);
// What to change, and then all the rest. A terminal gets only `most` causes.
Section step_remedies(const StepAnalysis& steps, std::size_t most = 6);
Section step_evidence(const StepAnalysis& steps, std::size_t most = 6);
// All three, as a part of a job's verdict.
Section step_section(const StepAnalysis& steps, std::size_t most);

// "waiting for data", for one of kGpuUseNames or kStepPartNames.
std::string kind_text(const std::string& kind);

}  // namespace funnel::reporting
