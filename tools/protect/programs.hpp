// What a protected job needs when it starts another program.
#pragma once

#include "protect/calls.hpp"
#include "protect/stopped_call.hpp"
#include "protect/view.hpp"

namespace funnel::protect {

// The variable that tells the guard in the job's Python where to report an upload.
inline constexpr const char* kRefusalsVariable = "FUNNEL_PROTECT_REFUSALS";

// Throws a Refusal for a program whose work the tracer could not follow.
void refuse_launcher(const std::string& path);

// The kernel would look for a script's interpreter among the user's files alone. True if the call
// now starts the interpreter itself.
bool start_through_interpreter(StoppedCall& call, const FileCall& kind, const Node& program,
                               const View& view);

// Puts the guard against uploads back, after `export PYTHONPATH=.` or `env -i`. The tracer's own
// variables have it.
void keep_python_guard(StoppedCall& call, const FileCall& kind);

}  // namespace funnel::protect
