// The user's own script: its loop and its functions.
#pragma once

#include <string>

#include "core/analysis/script_point.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Empty unless some were recorded. A terminal gets `most` causes.
Section recorded_steps_section(const ScriptAnalysis& script, std::size_t most = 3);
// The costliest functions, of which a terminal gets `most`, and the ranks' loops.
Section script_figures(const ScriptAnalysis& script, std::size_t most = 3);
// The function to look at first, or nothing.
std::string cause_text(const Analysis& analysis);
std::string script_remedy(const Analysis& analysis, double usable_cores);

}  // namespace funnel::reporting
