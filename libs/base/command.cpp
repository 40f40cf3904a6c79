#include "base/command.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/subprocess.hpp"

namespace funnel {

namespace {

// Unlike a pipe, it never fills up, so nothing has to be read while the program runs.
FileDescriptor memory_file(const std::string& content) {
  FileDescriptor file(memfd_create("funnel-command", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0) {
    throw Error(ErrorKind::failed, "cannot make a file in memory: " + errno_text());
  }
  return file;
}

std::string content_of(const FileDescriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get())).value_or("");
}

// Kills the process if it outlives this object.
class RunningProgram {
 public:
  explicit RunningProgram(pid_t pid) : pid_(pid) {}
  RunningProgram(const RunningProgram&) = delete;
  RunningProgram& operator=(const RunningProgram&) = delete;
  // It does not wait: a process that is stuck in a driver may never end.
  ~RunningProgram() {
    if (pid_ != 0) {
      kill(pid_, SIGKILL);
    }
  }

  std::optional<int> wait_until(double deadline) {
    int status = 0;
    while (waitpid(pid_, &status, WNOHANG) != pid_) {
      throw_if_interrupted();
      if (wall_seconds() >= deadline) {
        return std::nullopt;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    pid_ = 0;
    throw_if_interrupted();
    return exit_status_of(status);
  }

 private:
  pid_t pid_;
};

}  // namespace

std::string Finished::complaint() const {
  const std::string text = errors.substr(0, errors.find_last_not_of('\n') + 1);
  if (text.empty() || status > 128) {
    return fmt::format("It ended with status {}.", status.value_or(0));
  }
  return text.substr(text.rfind('\n') + 1);
}

Finished run_until(double deadline, const std::vector<std::string>& command,
                   const std::string& input) {
  if (wall_seconds() >= deadline) {
    return {};
  }
  const std::array streams{memory_file(input), memory_file(""), memory_file("")};
  SpawnOptions options;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    options.redirections.push_back({streams.at(stream).get(), stream});
  }
  // An inherited SIG_IGN would discard the exit status.
  signal(SIGCHLD, SIG_DFL);
  const std::optional<pid_t> pid = spawn(command, options);
  if (!pid) {
    const std::string cause = errno_text();
    return {.status = 127, .errors = fmt::format("cannot run {}: {}", command[0], cause)};
  }
  const std::optional<int> status = RunningProgram(*pid).wait_until(deadline);
  return {status, content_of(streams[STDOUT_FILENO]), content_of(streams[STDERR_FILENO])};
}

}  // namespace funnel
