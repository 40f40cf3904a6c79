#include "targets/job/watch/signal_witness.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/subprocess.hpp"

namespace funnel::watch {

namespace {

std::uint64_t pending_signals(pid_t process) {
  constexpr std::string_view kLabel = "ShdPnd:";
  const std::string status = read_file(fmt::format("/proc/{}/status", process)).value_or("");
  const std::size_t place = status.find(kLabel);
  return place == std::string::npos
             ? 0
             : std::stoull(status.substr(place + kLabel.size()), nullptr, 16);
}

void dismiss(pid_t witness) {
  if (witness > 0) {
    kill(witness, SIGKILL);
    waitpid(witness, nullptr, 0);
  }
}

}  // namespace

SignalWitness::SignalWitness() { start(); }

SignalWitness::~SignalWitness() { dismiss(pid_); }

void SignalWitness::start() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_errno("pipe");
  }
  const FileDescriptor output(ends[0]);
  // Not a copy of Funnel, which `pkill funnel` would signal too.
  const SpawnOptions options{.redirections = {{output.get(), STDIN_FILENO}}};
  pid_ = spawn({"/bin/cat"}, options).value_or(0);
  input_ = FileDescriptor(ends[1]);
}

bool SignalWitness::also_got(int number) {
  // timeout signals its child and then its group, and Slurm one process after another.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::uint64_t bit = std::uint64_t{1} << (number - 1);
  // Only a new process is rid of the signals that it holds.
  const FileDescriptor former_input = std::move(input_);
  const pid_t former = pid_;
  start();
  got_ |= pending_signals(former);
  dismiss(former);

  sigset_t same;
  sigemptyset(&same);
  sigaddset(&same, number);
  const timespec now{};
  sigtimedwait(&same, nullptr, &now);
  return (std::exchange(got_, got_ & ~bit) & bit) != 0;
}

}  // namespace funnel::watch
