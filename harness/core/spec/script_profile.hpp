// What the probe and the sampler saw of a Python job. All times are in seconds.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/trace/trace.hpp"
#include "sampler/sampled_stack.hpp"

namespace funnel {

using StackTimes = std::map<SampledStack, SampledTime>;

// "arrival" is all up to the end of a loop's warm-up.
inline constexpr std::array kLoopPhases{"wait",      "step",    "stall",  "epoch_start",
                                        "epoch_end", "between", "arrival"};

// The time in each phase, and counts such as "steps" and "epochs".
using Totals = std::map<std::string, double>;

inline double total_in(const Totals& totals, const std::string& name) {
  const auto found = totals.find(name);
  return found == totals.end() ? 0 : found->second;
}

struct WorkerMemory {
  // What it shares with no other process, and all that is not a file's.
  double private_bytes = 0;
  double anonymous_bytes = 0;
};

struct WorkerProfile {
  double batches = 0;
  // Of the latest process in this place: readings from its start to its end, evenly thinned.
  int pid = 0;
  std::vector<WorkerMemory> memory;
};

// One source of steps, or several that are made alike for the same loop.
struct LoaderProfile {
  int rank = 0;
  std::string framework;
  // "loader", or for a loop with none: "marked", "optimizer" or "model".
  std::string steps_from = "loader";
  // Loops with the same one take turns on one thread.
  std::string runner = "main";
  // The FILE:LINE of the loop.
  std::string line;
  // Whether gradients were on, as they are not for validation.
  bool gradients = true;
  bool is_pytorch_loader = false;
  std::string dataset;
  bool iterable = false;
  int workers = 0;
  bool persistent = false;

  // By wall_seconds(), without the warm-up.
  double first = 0;
  double last = 0;
  // The same for the start of its warm-up.
  double arrived = 0;
  Totals totals;
  // Summed over totals["sized_batches"] batches.
  std::map<std::string, double> field_bytes;
  std::map<int, WorkerProfile> worker_profiles;
  // Of the loop's thread, and of the workers.
  StackTimes stacks;

  [[nodiscard]] double total(const std::string& name) const { return total_in(totals, name); }
  // A worker's time for one batch.
  [[nodiscard]] double fetch_seconds() const {
    return total("fetch") / std::max(1.0, total("fetches"));
  }
  // Those that made more than a trace of the batches.
  [[nodiscard]] int working_workers() const {
    const double even_share = total("fetches") / std::max(1, workers);
    return static_cast<int>(std::ranges::count_if(worker_profiles, [&](const auto& worker) {
      return worker.second.batches > even_share / 10;
    }));
  }
  [[nodiscard]] double batch_bytes() const {
    double bytes = 0;
    for (const auto& [field, size] : field_bytes) {
      bytes += size;
    }
    return bytes / std::max(1.0, total("sized_batches"));
  }
  // Zero if it is unknown.
  [[nodiscard]] double batch_size() const {
    return total("items") / std::max(1.0, total("timed_steps"));
  }
};

// A phase of a process, or the time before a sample that found it in a function.
struct Span {
  int pid = 0;
  std::optional<int> worker;
  std::string name;
  // By wall_seconds().
  double start = 0;
  double seconds = 0;
  bool is_sample = false;
};

// Some steps of one rank, as PyTorch's profiler recorded them.
struct RecordedSteps {
  // Of their loader.
  std::string key;
  // The first of the trace's steps is not among them, and neither is one that was cut short.
  int steps = 0;
  double batches_per_step = 1;
  std::shared_ptr<const Trace> trace;
  // Why there is no trace, as a sentence.
  std::string failure;
};

struct ScriptProfile {
  // Whether a probe had anything to say, and whether a Python was sampled.
  bool has_reported = false;
  bool has_samples = false;
  SamplerOutcome sampler;
  std::map<std::string, LoaderProfile> loaders;
  // Each loader's totals, period by period. Periods get longer as the job goes on, so that their
  // number is bounded.
  std::vector<std::map<std::string, Totals>> periods;
  // All other threads and processes while a loop ran, and all at other times.
  StackTimes beside_loops;
  StackTimes outside_loops;
  // The latest, if a trace was asked for.
  std::deque<Span> spans;
  // The packages that the probe adapted, and those that were not as it expects.
  std::set<std::string> adapted;
  std::set<std::string> problems;
  bool has_lost_messages = false;
  // Settings for debugging that were in force, as the user writes them.
  std::set<std::string> debug_settings;
  // By rank.
  std::map<int, RecordedSteps> recorded;
  // Whether its batches, or the weights that it trains, are larger at the end than at first.
  bool work_grows = false;
};

}  // namespace funnel
