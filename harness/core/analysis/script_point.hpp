// The user's own script as a pipeline: its loader, its step, and the pauses between steps.
#pragma once

#include <optional>
#include <string>

#include "core/analysis/analysis.hpp"
#include "core/analysis/script.hpp"
#include "core/spec/script_run.hpp"

namespace funnel {

inline constexpr const char* kLoaderStage = "loader";
inline constexpr const char* kStepStage = "step";

// Of the rank that waits most for data, which sets the pace for all.
struct ScriptPoint {
  Measurement measurement;
  ScriptAnalysis script;
  LoopRecord record;
  LoaderProfile loader;
  int ranks = 1;
  // Fewer than the ranks, if some of them work on the same batches.
  int distinct_ranks = 1;

  [[nodiscard]] const Loop& loop() const { return script.loops.front(); }
  // Of all ranks and zipped loaders together. Where the dataset makes its own batches, a step is
  // the item.
  [[nodiscard]] double items_per_step() const;
};

// `alone` may be the same run. Throws if the loop was too short to time.
ScriptPoint script_point(const ScriptRun& together, const ScriptRun& alone);

bool fills_cores(const Analysis& analysis, double usable_cores);
// Null where the loop has no loader.
const StageCost* loader_of(const Analysis& analysis);
const StageCost& step_of(const Analysis& analysis);
// A worker's private memory, with the batches that it keeps ready.
double bytes_per_worker(const ScriptPoint& point);

// What a cheaper function would gain, by the prediction.
struct Estimate {
  std::string function;
  double halved = 1;
  double free = 1;
  // The function or the stage that would then be the slowest.
  std::string next;
};

// For the costliest function, unless that only waits for a GPU.
std::optional<Estimate> estimate_for(const Analysis& analysis, const Hardware& hardware);

}  // namespace funnel
