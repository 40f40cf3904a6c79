// Samples a job as often as a small share of one core allows. It sends the job no signal.
#pragma once

#include <filesystem>
#include <map>

#include "targets/job/profile/profiler.hpp"
#include "targets/job/watch/process_tree.hpp"
#include "targets/job/watch/recording.hpp"

namespace funnel::watch {

class Watcher {
 public:
  // command is empty unless Funnel has just started the process with it, at `started`. With a null
  // profiler, it does not look inside.
  Watcher(std::filesystem::path root, int pid, std::vector<std::string> command, double started,
          Profiler* profiler);

  // How long to sleep before the next sample.
  [[nodiscard]] double pause() const;
  // True if that completed a period of the timeline.
  bool sample();
  [[nodiscard]] bool job_is_running() const { return !tree_.pids().empty(); }
  [[nodiscard]] double seconds() const { return last_sample_ - started_; }
  [[nodiscard]] const std::vector<Period>& timeline() const { return recording_.timeline; }

  Recording finish();

 private:
  void survey(bool all);
  void read_memory();
  void close_period();

  std::filesystem::path root_;
  double started_;
  double cpu_at_start_;
  ProcessTree tree_;
  GpuSampler gpus_;
  Profiler* profiler_;
  Recording recording_;
  Period open_period_;
  double period_seconds_ = 0.5;
  double last_sample_;
  // The CPU time that a sample takes.
  double sample_cost_ = 0;
  double survey_cost_ = 0;
  double memory_cost_ = 0;
  // For each process, when it was last surveyed.
  std::map<int, double> surveyed_;
  std::uint64_t periods_ = 0;
  std::uint64_t throttled_periods_ = 0;
  std::uint64_t samples_ = 0;
};

}  // namespace funnel::watch
