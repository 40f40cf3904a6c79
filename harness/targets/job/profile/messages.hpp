#pragma once

#include <string_view>

#include "targets/job/profile/profile_builder.hpp"

namespace funnel {

// Adds one message of python/funnel_bench/probe/recorder.py. A malformed one counts as lost.
void add_probe_message(std::string_view message, int pid, ProfileBuilder& builder);

}  // namespace funnel
