#include "targets/job/watch/job.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "base/clock.hpp"
#include "base/subprocess.hpp"
#include "targets/job/profile/start_command.hpp"

namespace funnel::watch {

namespace {

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) * 1e-6);
}

}  // namespace

Job::Job(const std::vector<std::string>& command,
         const std::map<std::string, std::string>& variables, Protection* protection) {
  sigemptyset(&held_);
  for (const int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT}) {
    sigaddset(&held_, number);
  }
  pthread_sigmask(SIG_BLOCK, &held_, &former_mask_);

  witness_.emplace();
  started_ = wall_seconds();
  try {
    pid_ = start_command(command, variables, {.signal_mask = &former_mask_}, protection);
  } catch (const Error&) {
    pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
    throw;
  }
}

Job::~Job() {
  // A Ctrl-C that ended the job must not end Funnel before the verdict.
  const timespec now{};
  while (sigtimedwait(&held_, nullptr, &now) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

bool Job::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// A terminal, timeout and Slurm signal the job too. A second SIGINT would cut short the checkpoint
// that the first set off.
void Job::pass_on(const siginfo_t& signal) {
  const bool was_for_all = witness_->also_got(signal.si_signo) && getpgid(pid_) == getpgrp();
  if (!was_for_all && signal.si_pid != pid_) {
    kill(pid_, signal.si_signo);
  }
}

bool Job::wait(double seconds) {
  const double deadline = wall_seconds() + seconds;
  while (!has_ended()) {
    const double left = deadline - wall_seconds();
    if (left <= 0) {
      return false;
    }
    const timespec timeout{static_cast<time_t>(left), static_cast<long>(std::fmod(left, 1) * 1e9)};
    siginfo_t info{};
    const int number = sigtimedwait(&held_, &info, &timeout);
    interrupted_ = interrupted_ || number == SIGINT || number == SIGTERM || number == SIGHUP ||
                   number == SIGQUIT;
    if (number > 0 && number != SIGCHLD) {
      pass_on(info);
    }
  }
  ended_ = ended_ > 0 ? ended_ : wall_seconds();
  return true;
}

JobEnd Job::reap() {
  while (!wait(3600)) {
  }
  int status = 0;
  rusage usage{};
  wait4(pid_, &status, 0, &usage);
  return {.status = exit_status_of(status),
          .wall_seconds = ended_ - started_,
          .cpu_seconds = seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime)};
}

}  // namespace funnel::watch
