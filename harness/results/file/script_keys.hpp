// What the probe saw, in a result's point and in the file of funnel watch alike.
#pragma once

#include <optional>

#include "core/analysis/script.hpp"
#include "results/file/keys.hpp"

namespace funnel {

// All but the findings. The keys are null where there is no analysis, or no loop.
void script_keys(Keys& keys, std::optional<ScriptAnalysis>& script);

}  // namespace funnel
