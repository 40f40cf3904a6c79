// A command that Funnel runs for the user, with its input and output left alone.
#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "targets/job/profile/protection.hpp"
#include "targets/job/watch/signal_witness.hpp"

namespace funnel::watch {

struct JobEnd {
  // As a shell gives it.
  int status = 0;
  double wall_seconds = 0;
  // With the children that it waited for.
  double cpu_seconds = 0;
};

// While it exists, signals to Funnel are held for wait() to pass on.
class Job {
 public:
  // As start_command.
  Job(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
      Protection* protection);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] double started() const { return started_; }
  // Returns early, with true, once it has ended. It can still be read in proc/ until reap().
  bool wait(double seconds);
  JobEnd reap();
  // Whether a signal asked it to stop.
  [[nodiscard]] bool was_interrupted() const { return interrupted_; }

 private:
  [[nodiscard]] bool has_ended() const;
  void pass_on(const siginfo_t& signal);

  sigset_t held_{};
  sigset_t former_mask_{};
  std::optional<SignalWitness> witness_;
  int pid_ = 0;
  double started_ = 0;
  double ended_ = 0;
  bool interrupted_ = false;
};

}  // namespace funnel::watch
