// Looks into a Python job: the sampler from outside, and the probe that it puts into a command.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "sampler/sampler.hpp"
#include "targets/job/profile/profile_builder.hpp"

namespace funnel {

inline constexpr const char* kProbeNeeds =
    "That needs Python 3.8 or later, started without -I, -E or -S, and with PYTHONPATH passed on.";

std::string python_path_with_probe();

class Profiler {
 public:
  // If it cannot listen, there are no variables, and the profile has only samples.
  explicit Profiler(bool keeps_spans = false);
  ~Profiler() { finish(); }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  // Has the job's first loop recorded for this many steps. Call it before variables().
  void record_steps(int steps);
  // To add to the command's environment.
  [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }
  // The job's processes from now on.
  void follow(std::vector<int> pids) { sampler_.follow(std::move(pids)); }
  // Stops sampling, and drops what the probes say from now on. They stay on.
  const ScriptProfile& cut_off();
  // Stops listening too. Probes that are still running then turn themselves off.
  const ScriptProfile& finish();

 private:
  void receive();

  FileDescriptor socket_;
  std::map<std::string, std::string> variables_;
  std::optional<TemporaryFolder> recordings_;
  std::mutex mutex_;
  bool is_cut_off_ = false;
  ProfileBuilder builder_;
  std::thread thread_;
  Sampler sampler_;
};

}  // namespace funnel
