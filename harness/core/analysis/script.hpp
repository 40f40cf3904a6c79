// Where a Python job's time goes, from what the probe and the sampler saw.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/warning.hpp"
#include "core/spec/script_profile.hpp"
#include "core/trace/step_analysis.hpp"

namespace funnel {

// From this share of waiting on, a loop counts as starved.
inline constexpr double kStarvedShare = 0.1;

// From this share of the usable cores on, they count as full.
inline constexpr double kFullShare = 0.85;

// A GPU that is busier than this is the limit, however full the cores are.
inline constexpr double kBusyGpu = 0.7;

inline constexpr const char* kCoresFull =
    "Every core is busy, so more workers will not help. Make the loader's costliest function "
    "cheaper, or add cores.";

// A length of a loop's time, and its shares, which sum to 1.
struct LoopTime {
  double seconds = 0;
  double data_wait = 0;
  double step = 0;
  double stalls = 0;
  // With validation.
  double between_epochs = 0;
  // Those of the main loader that ended in it. They are not stored.
  double timed_steps = 0;
};

inline constexpr std::array<std::pair<const char*, double LoopTime::*>, 4> kLoopShares{
    {{"data wait", &LoopTime::data_wait},
     {"step", &LoopTime::step},
     {"stalls", &LoopTime::stalls},
     {"between epochs", &LoopTime::between_epochs}}};

// Shares of a loop's time, which sum to its between_epochs.
struct EpochGap {
  // From opening the loader to its first batch.
  double first_batch = 0;
  double closing_loader = 0;
  double validation = 0;
  double other_code = 0;
};

// From the end of its warm-up to the last call of a loader.
struct Loop : LoopTime {
  int rank = 0;
  double steps = 0;
  // Unknown if the batches do not show their size.
  std::optional<double> items_per_second;
  std::vector<LoopTime> timeline;
  std::string framework;
  // As in LoaderProfile.
  std::string steps_from = "loader";
  std::optional<EpochGap> gap;
  // The loader's share of the job's CPU time, if the cores are full.
  std::optional<double> loader_cpu_share;
  // Those of its loader, if that is a DataLoader or has some.
  std::optional<int> workers;
  // The keys of the training loaders, the main one first, and of the others.
  std::vector<std::string> training;
  std::vector<std::string> others;
  // By wall_seconds().
  double start = 0;
  double end = 0;

  [[nodiscard]] bool has_loader() const { return steps_from == "loader"; }
  [[nodiscard]] bool loads_by_itself() const {
    return workers == 0 && data_wait >= 2 * kStarvedShare;
  }
  [[nodiscard]] bool loader_fills_cores() const { return loader_cpu_share.value_or(0) > 0.5; }
};

struct CostlyFunction {
  // With the line at which it was found most often.
  CodePlace place;
  std::string caller;
  // "main", "worker" for a loader's, or "child".
  std::string process = "main";
  // Of the workers' working time, or of the time of the thread that it is in.
  double share = 0;
  // The share of the job's time that it is responsible for, or with full cores of its CPU time.
  double cost = 0;
  // The library that more than half of its time is in, if there is one.
  std::string inside;
  // Of its own time. It waits for the rest.
  std::optional<double> computing;
  double in_io = 0;
  // Empty in older results.
  std::string thread;
  // For a library's function: the FILE:LINE of the user's that it is beneath.
  std::string called_at;
  // Its shares of the loader's time, of the step's and of the pauses. They are not stored.
  std::array<double, 3> stage_shares{};

  [[nodiscard]] bool is_on_main_thread() const { return thread.empty() || thread == "MainThread"; }
};

struct ScriptAnalysis {
  // One for each rank. The rest is about the first: the one that the others wait for, or else the
  // one that waits most for data.
  std::vector<Loop> loops;
  // The costliest first.
  std::vector<CostlyFunction> functions;
  std::vector<Warning> findings;
  // For a flame graph. Each starts with "main", "workers" or a thread, and goes down to the
  // library.
  std::map<std::vector<std::string>, double> stack_seconds;
  // Whether it was seen to answer requests. It is not stored.
  bool is_server = false;
  // Of the first loop, if some of its steps were recorded.
  std::optional<StepAnalysis> steps;

  [[nodiscard]] bool has_finding(std::string_view id) const;
};

// What was seen from outside the job.
struct ScriptContext {
  // Of the time, if the job is known to work on a GPU.
  std::optional<double> gpu_busy_share;
  double written_bytes_per_second = 0;
  // The cores that it uses, if those are all that it has.
  std::optional<double> full_cores;
  // The keys of the ranks' training loaders, where they are known.
  std::set<std::string> training;
  // A shorter loop is not what the job is about, so the functions are then those of the whole job.
  double least_loop_seconds = 0;
};

// One for each rank that has one, by rank.
std::vector<Loop> loops_of(const ScriptProfile& profile, const ScriptContext& context);
ScriptAnalysis analyse_script(const ScriptProfile& profile, const ScriptContext& context);

// "loader", "step", "stalls" or "between_epochs".
std::string cause_of(const Loop& loop);
// Where most of its time goes, in one sentence.
std::string loop_text(const Loop& loop);

// "data.py:58", for a FILE:LINE.
std::string without_folder(const std::string& line);
// "load_image (data.py:58)".
std::string place_text(const CodePlace& place);

}  // namespace funnel
