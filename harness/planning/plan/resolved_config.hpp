#pragma once

#include <string>
#include <vector>

#include "planning/config/config.hpp"
#include "planning/plan/entry.hpp"
#include "planning/plan/plan.hpp"
#include "planning/plan/sweep.hpp"

namespace funnel {

// JSON that, saved as a config, runs the same sweep from anywhere. variants holds, for each entry,
// one resolution per back end that the sweep uses.
std::string resolved_config(const Config& config, const Plan& plan,
                            const std::vector<SweepAxis>& axes,
                            const std::vector<std::vector<ResolvedEntry>>& variants);

}  // namespace funnel
