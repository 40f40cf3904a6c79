// From the options to what is asked of the user's script.
#pragma once

#include <vector>

#include "commands/run/command.hpp"
#include "core/spec/script_run.hpp"
#include "experiment/server/server_process.hpp"
#include "system/machine/machine.hpp"

namespace funnel {

// For a run that has no script.
void refuse_script_options(const RunOptions& options);
// One for each point. It finds every mistake in the options.
std::vector<ScriptPlan> plans_for(const RunOptions& options, bool advises, const Machine& machine);

// For a pipeline that ends in a server. Rejects what does not go with one. Nullopt if it is running
// already.
std::optional<ServerStart> server_start_for(const RunOptions& options);

}  // namespace funnel
