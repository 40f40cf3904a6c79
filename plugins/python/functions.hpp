// Which of the user's functions an entry's time goes to, by samples of its workers' stacks.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "sampler/sampler.hpp"
#include "sampler/stack_reader.hpp"

namespace funnel::python {

class Functions {
 public:
  using Shares = std::vector<std::pair<std::string, double>>;

  // Replaces the processes of one worker: its own, and those of its loader. None ends them.
  void follow(int worker, std::vector<int> pids);
  // Of all the time so far, the largest first.
  Shares shares();

 private:
  void take(const ProcessSample& sample);

  std::mutex mutex_;
  std::map<int, std::vector<int>> pids_;
  StackReader reader_;
  // In the workers' own calls, and in their loaders' processes. The empty name is Funnel's code.
  std::map<std::string, double> in_calls_;
  std::map<std::string, double> in_loaders_;
  // It takes half of what watching a job on two cores does, since the point is being timed.
  Sampler sampler_{[this](const ProcessSample& sample) { take(sample); }, 1};
};

}  // namespace funnel::python
