// Tries a plugin in the child process, and says what is wrong with it.
#pragma once

#include <string>

#include "experiment/plugin_check/report.hpp"
#include "planning/config/defaults.hpp"

namespace funnel {

// library is absolute. The overrides replace the trials' sizes, and set parameters and data.
CheckReport check_plugin(const std::string& library, const Overrides& overrides,
                         double timeout_seconds);

}  // namespace funnel
