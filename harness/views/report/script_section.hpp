#pragma once

#include "core/analysis/script.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// The functions, the flame graph and the loop's timeline.
void add_script(const ScriptAnalysis& script, Section& section);

}  // namespace funnel::reporting
