// Starts other programs.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace funnel {

// Gives a child the parent's descriptor `from` under the number `to`.
struct Redirection {
  int from;
  int to;
};

struct SpawnOptions {
  // NAME=VALUE, in place of this process's environment.
  std::optional<std::vector<std::string>> environment;
  // Applied in order.
  std::vector<Redirection> redirections;
  bool new_session = false;
  const sigset_t* signal_mask = nullptr;
};

// This process's variables, with these added or replaced.
std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables);

// Both look for a program without a slash on the PATH. If it cannot start, errno says why.
std::optional<pid_t> spawn(std::vector<std::string> command, SpawnOptions options = {});
// Returns only on failure.
void replace_process(std::vector<std::string> command);

// As a shell would give it.
int exit_status_of(int wait_status);

// The path of the running program.
std::filesystem::path this_program();

}  // namespace funnel
