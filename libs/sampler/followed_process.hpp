#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "sampler/python_process.hpp"
#include "sampler/runtime_finder.hpp"
#include "sampler/sampler.hpp"

namespace funnel::sampling {

// A process of the job, which may become a Python and cease to be one at any time.
class FollowedProcess {
 public:
  explicit FollowedProcess(int pid);

  // Nullopt if it is no Python that can be read. Its depth is left to the caller.
  std::optional<ProcessSample> sample(RuntimeFinder& finder, SamplerOutcome& outcome);

  // The most so far, so that it keeps its depth when an ancestor ends.
  int deepen(int depth) { return depth_ = std::max(depth_, depth); }
  [[nodiscard]] int parent() const { return parent_; }
  [[nodiscard]] bool is_python() const { return is_python_; }

 private:
  void attach(RuntimeFinder& finder, SamplerOutcome& outcome);
  [[nodiscard]] bool is_refused() const;

  int pid_;
  std::string folder_;
  int parent_ = 0;
  int depth_ = 0;
  bool is_python_ = false;
  bool was_refused_ = false;
  std::unique_ptr<PythonProcess> python_;
  // When it was last a Python that could be read, or else when it was first followed.
  double seen_at_;
  double retry_at_ = 0;
};

}  // namespace funnel::sampling
