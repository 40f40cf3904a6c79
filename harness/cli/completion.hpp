// Shell completion, written from the parser's own commands and options.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace funnel {

// `shell` is bash or zsh.
std::string completion_script(const CLI::App& program, const std::string& shell);

}  // namespace funnel
