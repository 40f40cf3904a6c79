// The user's own script: its loop and its functions.
#pragma once

#include <string>

#include "base/terminal.hpp"
#include "core/analysis/script_point.hpp"

namespace funnel {

// The costliest functions, and a table of the ranks' loops.
std::string script_text(const ScriptAnalysis& script, const Style& style, std::size_t most = 3);
// The function to look at first, or nothing.
std::string cause_text(const Analysis& analysis);
std::string script_remedy(const Analysis& analysis, double usable_cores);

}  // namespace funnel
