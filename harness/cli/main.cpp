#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <string_view>

#include "cli/commands.hpp"
#include "process/channel.hpp"
#include "process/child_main.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace funnel {

namespace {

int exit_status(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::bad_input:
      return 2;
    case ErrorKind::unavailable:
      return 3;
    case ErrorKind::interrupted:
      return 130;
    default:
      return 1;
  }
}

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

// On one line, so that editors and grep find the place and the cause together.
int complain_of(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  write_all(STDERR_FILENO,
            "funnel: " + printable(own == nullptr ? error.what() : own->attributed()) + '\n');
  return own == nullptr ? 1 : exit_status(own->kind());
}

void print(const std::string& text) {
  if (!write_all(STDOUT_FILENO, text)) {
    // As in "funnel run | head", which is no error to report.
    if (errno == EPIPE && signal(SIGPIPE, SIG_DFL) != SIG_IGN) {
      raise(SIGPIPE);
    }
    throw Error(ErrorKind::failed, "cannot write to standard output: " + errno_text());
  }
}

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
  } catch (const std::exception& error) {
    const int status = funnel::complain_of(error);
    return runs_command ? kWatchFailed : status;
  }
}
