#pragma once

namespace funnel {

// Parses the command line, and runs the command that it names. A command returns the exit status,
// or throws an Error.
int run_command_line(int argc, char** argv);

// The "--" of funnel watch or boost, after which all is the command's; or else the arguments' end.
char** start_of_watched_command(int argc, char** argv);

}  // namespace funnel
