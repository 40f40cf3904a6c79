// What --model, --model-rate and --mode do to a config.
#pragma once

#include "planning/config/defaults.hpp"

namespace funnel {

void apply_model_choice(const Overrides& overrides, Config& config);

}  // namespace funnel
