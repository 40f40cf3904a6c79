// Where a training script's time goes, from what the probe saw.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/warning.hpp"
#include "core/spec/script_profile.hpp"

namespace funnel {

// From this share of waiting on, a loop counts as starved.
inline constexpr double kStarvedShare = 0.1;

// A length of a loop's time, and its shares, which sum to 1.
struct LoopTime {
  double seconds = 0;
  double data_wait = 0;
  double step = 0;
  double stalls = 0;
  // With validation.
  double between_epochs = 0;
};

inline constexpr std::array<std::pair<const char*, double LoopTime::*>, 4> kLoopShares{
    {{"data wait", &LoopTime::data_wait},
     {"step", &LoopTime::step},
     {"stalls", &LoopTime::stalls},
     {"between epochs", &LoopTime::between_epochs}}};

// From the first batch to the last call of a loader.
struct Loop : LoopTime {
  int rank = 0;
  double steps = 0;
  // Unknown if the dataset makes its own batches.
  std::optional<double> items_per_second;
  std::vector<LoopTime> timeline;
  // The keys of the training loaders, the one with most steps first, and of the others.
  std::vector<std::string> training;
  std::vector<std::string> others;
};

struct CostlyFunction {
  // With the line at which it was found most often.
  CodePlace place;
  std::string caller;
  bool in_worker = false;
  // Of the workers' working time, or of the main process's time.
  double share = 0;
  // The share of the job's time that it is responsible for.
  double cost = 0;
  std::string inside;
  // Of its own time, unless py-spy sampled it. It waits for the rest.
  std::optional<double> computing;
  double in_io = 0;
  // Its shares of the loader's time, of the step's and of the pauses. They are not stored.
  std::array<double, 3> stage_shares{};
};

struct ScriptAnalysis {
  // One for each rank, the one that waits most for data first. The rest is about that one.
  std::vector<Loop> loops;
  // The costliest first.
  std::vector<CostlyFunction> functions;
  std::vector<Warning> findings;
  // For a flame graph. Each starts with "main" or "workers", and goes down to the library.
  std::map<std::vector<std::string>, double> stack_seconds;

  [[nodiscard]] bool has_finding(std::string_view id) const;
};

// What was seen from outside the job.
struct ScriptContext {
  // Of the time, if the job is known to work on a GPU.
  std::optional<double> gpu_busy_share;
  double written_bytes_per_second = 0;
  // The keys of the ranks' training loaders, where they are known.
  std::set<std::string> training;
};

ScriptAnalysis analyse_script(const ScriptProfile& profile, const ScriptContext& context);

// With a null loop, of the time outside any loop. `phases`, if not empty, limits it to those.
std::vector<CostlyFunction> costly_functions(const ScriptProfile& profile, const Loop* loop,
                                             const std::set<std::string>& phases = {});
std::vector<Warning> script_findings(const ScriptProfile& profile, const Loop& loop,
                                     const ScriptContext& context);

// "data.py:58", for a FILE:LINE.
std::string without_folder(const std::string& line);
// "load_image (data.py:58)".
std::string place_text(const CodePlace& place);

}  // namespace funnel
