// What run and advise share when the pipeline is the user's own script.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/run/command.hpp"
#include "commands/run/outcome.hpp"
#include "core/analysis/script_point.hpp"
#include "results/file/result_output.hpp"

namespace funnel {

// For a run that has no script.
void refuse_script_options(const RunOptions& options);

class ScriptSweep {
 public:
  // Finds every mistake in the options. Without --max-seconds, the loop is timed for `seconds`.
  ScriptSweep(const RunOptions& options, double seconds);

  // Measures, calls `afterwards`, saves, prints, and gives the exit status. `afterwards` may start
  // the script `more_starts` times.
  int run(ResultView view, const std::function<void()>& afterwards = {}, int more_starts = 0);
  // Says so first.
  ScriptRun start(const ScriptPlan& plan, const std::string& purpose);

  Result result;
  // For each point: how it is run, and what its runs gave.
  std::vector<ScriptPlan> plans;
  std::vector<std::vector<ScriptPoint>> runs;

 private:
  void measure(std::size_t index);
  void measure_all();
  void finish(ResultView view);

  const RunOptions* options_;
  ResultOutput output_;
  int starts_ = 0;
};

}  // namespace funnel
