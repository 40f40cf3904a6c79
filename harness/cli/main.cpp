#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <string_view>

#include "base/console.hpp"
#include "cli/command_line.hpp"
#include "targets/job/profile/start_command.hpp"
#include "targets/pipeline/process/channel.hpp"
#include "targets/pipeline/process/child_main.hpp"

namespace funnel {

namespace {

// A file or socket would otherwise get the number of a closed stream, and with it the messages.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      // Writing the output must still fail.
      open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

}  // namespace

}  // namespace funnel

int main(int argc, char** argv) {
  funnel::hold_closed_streams();
  if (argc == 2 && std::string_view(argv[1]) == funnel::kChildArgument) {
    return funnel::child_main();
  }
  // A watched command has the usual statuses for itself.
  constexpr int kWatchFailed = 125;
  const bool runs_command = funnel::start_of_watched_command(argc, argv) + 1 < argv + argc;
  try {
    return funnel::run_command_line(argc, argv);
  } catch (const funnel::NotStarted& error) {
    const int status = funnel::report_error(error);
    return runs_command ? error.shell_status() : status;
  } catch (const std::exception& error) {
    const int status = funnel::report_error(error);
    return runs_command ? kWatchFailed : status;
  }
}
