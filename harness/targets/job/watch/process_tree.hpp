// Follows a process and all that it starts, by reading proc/ alone.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/process_files.hpp"
#include "targets/job/watch/period.hpp"

namespace funnel::watch {

class ProcessTree {
 public:
  // root is where proc/ is read.
  ProcessTree(const std::filesystem::path& root, int pid);

  // What was done since the last sample, which was this many seconds ago. With zero seconds it only
  // takes the first readings.
  Period sample(double seconds);

  // Those still running, the first process first.
  [[nodiscard]] std::vector<int> pids() const;
  // The folders of the threads that were busy at the last sample.
  [[nodiscard]] const std::vector<std::string>& busy_threads() const { return busy_threads_; }

 private:
  struct Thread {
    double running = 0;
    double queued = 0;
    // Whether it was waiting for I/O when it was last seen asleep.
    std::optional<bool> sleeps_for_io;
  };
  struct Process {
    ProcessStat stat;
    std::optional<double> read_bytes;
    std::optional<double> written_bytes;
    std::map<int, Thread> threads;
  };
  // What a process has done goes to its parent's counters when it is reaped, perhaps a sample
  // after it was last seen. It must not be counted again there.
  class Handover {
   public:
    void expect(double amount) { fresh_ += amount; }
    double without_expected(double growth);

   private:
    double fresh_ = 0;
    double old_ = 0;
  };
  struct Growth;

  void adopt_new_processes();
  void read_process(int pid, Process& process, const ProcessStat& stat, double seconds,
                    Growth& growth);
  void read_threads(int pid, Process& process, bool did_read, double seconds, Growth& growth);
  [[nodiscard]] bool is_worker(int pid, const Process& process) const;

  std::string proc_;
  int first_pid_;
  std::map<int, Process> members_;
  std::set<int> strangers_;
  std::vector<std::string> busy_threads_;
  Handover cpu_;
  Handover reads_;
  Handover writes_;
};

}  // namespace funnel::watch
