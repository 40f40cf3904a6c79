// Finds and starts the user's Python.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace funnel {

// `given` is a program or an environment's folder, from `base`. Without it, python3 on the PATH.
std::optional<std::string> find_interpreter(const std::optional<std::string>& given,
                                            const std::filesystem::path& base);
// The message for when that finds none.
std::string no_interpreter_text(const std::optional<std::string>& given);

// Runs the code without the working directory on its import path.
std::vector<std::string> python_command(const std::string& interpreter, const std::string& code);

}  // namespace funnel
