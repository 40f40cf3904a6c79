#include "base/interrupt.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"

namespace funnel {

namespace {

std::atomic<bool> interrupted = false;
std::atomic<pid_t> companion_group = 0;

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void suspend(int signal) {
  const int saved_errno = errno;
  const pid_t group = companion_group;
  if (group != 0) {
    kill(-group, SIGSTOP);
  }
  const struct sigaction stop{};
  struct sigaction own{};
  sigaction(signal, &stop, &own);
  raise(signal);
  sigaction(signal, &own, nullptr);
  if (group != 0) {
    kill(-group, SIGCONT);
  }
  errno = saved_errno;
}

}  // namespace

void survive_broken_pipes() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &action, nullptr);
}

void suspend_along(pid_t group) {
  companion_group = group;
  struct sigaction action{};
  action.sa_handler = suspend;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  if (!is_ignored(SIGTSTP)) {
    sigaction(SIGTSTP, &action, nullptr);
  }
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup a hang-up is to be ignored.
  if (!is_ignored(SIGHUP)) {
    sigaction(SIGHUP, &action, nullptr);
  }
  survive_broken_pipes();
}

bool is_interrupted() { return interrupted; }

void throw_if_interrupted() {
  if (interrupted) {
    throw Error(ErrorKind::interrupted, "interrupted");
  }
}

}  // namespace funnel
