// The harness's side of remote::RunStateExtension.
#pragma once

#include "core/spec/point_spec.hpp"
#include "remote/run_state.hpp"

namespace funnel {

// Call before a point's stages are opened.
void set_run_state(const Environment& environment);
remote::RunState run_state();

}  // namespace funnel
