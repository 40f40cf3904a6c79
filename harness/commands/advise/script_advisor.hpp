// funnel advise for the user's own script: each setting is tried in starts of its own.
#pragma once

#include "commands/run/script_sweep.hpp"
#include "experiment/advice/sizing.hpp"

namespace funnel::advise {

inline constexpr int kMostTrialStarts = 16;

// Fills the result's advice for that point. If it throws, the advice holds what was found so far.
void advise_on_script(ScriptSweep& sweep, std::size_t index, const Layout& layout);

}  // namespace funnel::advise
