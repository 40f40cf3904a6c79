// The one loop of trials: try the fixes, settle those that matter, and combine them.
#pragma once

#include <optional>

#include "experiment/advice/trials.hpp"

namespace funnel::advise {

// The best point of the workload with the lowest rate. Nullopt if none was measured.
std::optional<std::size_t> point_to_advise_on(const Result& result);

// Fills the result's advice, which names its point already. If it throws, the advice holds what
// was found until then.
void give_advice(Trials& trials, Result& result);

}  // namespace funnel::advise
