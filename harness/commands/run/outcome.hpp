// How a result begins and ends, whether its pipeline is a config or a script.
#pragma once

#include <filesystem>
#include <string>

#include "base/terminal.hpp"
#include "commands/run/command.hpp"
#include "results/result/result.hpp"

namespace funnel {

using ResultView = std::string (*)(const Result&, const Style&);

// With the machine, and what the options say of the run as a whole.
Result new_result(const RunOptions& options);
// Then its problems, to standard error.
void print_result(const Result& result, ResultView view, const RunOptions& options,
                  const Style& style);
void say_saved(const std::filesystem::path& path, const RunOptions& options, bool can_resume);
int exit_status_for(const Result& result);

}  // namespace funnel
