#include "targets/job/profile/start_command.hpp"

#include <cerrno>
#include <csignal>

namespace funnel {

pid_t start_command(const std::vector<std::string>& command,
                    std::map<std::string, std::string> variables, SpawnOptions options,
                    Protection* protection) {
  // With SIGCHLD ignored, the kernel would discard the exit status.
  signal(SIGCHLD, SIG_DFL);
  if (protection != nullptr) {
    protection->set_variables(variables);
  }
  options.environment = environment_with(variables);
  const std::optional<pid_t> pid =
      protection == nullptr ? spawn(command, options) : protection->spawn(command, options);
  if (!pid) {
    const int status = errno == ENOENT ? 127 : 126;
    const std::string cause = errno_text();
    throw NotStarted("cannot run " + command.front() + ": " + cause, status);
  }
  return *pid;
}

}  // namespace funnel
