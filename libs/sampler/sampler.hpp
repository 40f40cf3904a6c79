// Samples the stacks of a job's Pythons by reading their memory. It never stops or signals them.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sampler/stack_sample.hpp"

namespace funnel {

class Sampler {
 public:
  // `take` is called from the sampler's own thread, which blocks all signals. Its own cost grows
  // with the cores.
  Sampler(std::function<void(const ProcessSample&)> take, double cores);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  // The job's processes from now on, Pythons or not.
  void follow(std::vector<int> pids);
  // Stops sampling. It may be called again.
  SamplerOutcome finish();

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace funnel
