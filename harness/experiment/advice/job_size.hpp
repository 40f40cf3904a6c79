// The machine that the user's own job needs.
#pragma once

#include "core/analysis/script_point.hpp"
#include "experiment/advice/sizing.hpp"
#include "experiment/advice/trials.hpp"

namespace funnel::advise {

// `best` may be null.
Sizing sizing_of(const ScriptPoint& point, const Analysis& analysis, const Machine& machine,
                 const Layout& layout, const Outcome* best);

}  // namespace funnel::advise
