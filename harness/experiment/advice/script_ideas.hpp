// The settings that are worth trying on the user's own script. A pure function.
#pragma once

#include <optional>
#include <vector>

#include "core/analysis/script_point.hpp"
#include "results/result/advice.hpp"
#include "system/machine/machine.hpp"

namespace funnel::advise {

struct ScriptIdea {
  Fix fix;
  // Unset if there is nothing to try. The fix's remark then says why.
  std::optional<ScriptSettings> settings;
};

std::vector<ScriptIdea> script_ideas(const ScriptPoint& point, const Analysis& analysis,
                                     const Machine& machine);

// A worker's private memory, with the batches that it keeps ready.
double bytes_per_worker(const ScriptPoint& point);

}  // namespace funnel::advise
