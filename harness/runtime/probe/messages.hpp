#pragma once

#include <string_view>

#include "core/spec/script_profile.hpp"

namespace funnel {

// Adds one message of python/funnel_bench/probe/recorder.py. A malformed one counts as a problem.
void add_probe_message(std::string_view message, ScriptProfile& profile);

}  // namespace funnel
