// What the probe's fixes are told of the job. The other side is probe/fixes/proposal.py.
#pragma once

#include "base/json_fwd.hpp"
#include "core/analysis/script_point.hpp"
#include "system/machine/machine.hpp"

namespace funnel::advise {

// Times are for one batch, and amounts for one rank.
Json facts_of(const ScriptPoint& point, const Analysis& analysis, const Machine& machine);

}  // namespace funnel::advise
