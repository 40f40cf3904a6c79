#pragma once

#include "commands/run/command.hpp"

namespace funnel {

int advise_command(const RunOptions& options);

}  // namespace funnel
