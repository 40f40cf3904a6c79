// Starts the user's script once, has the probe time its loop, and stops it between two steps.
#pragma once

#include "base/error.hpp"
#include "core/spec/script_run.hpp"

namespace funnel {

// The script never reached a loop, so other settings would fare no better.
class NoLoop : public Error {
 public:
  explicit NoLoop(const std::string& message) : Error(ErrorKind::failed, message) {}
};

// Whatever it throws, no process of the script's is left.
ScriptRun run_script(const ScriptPlan& plan);

}  // namespace funnel
