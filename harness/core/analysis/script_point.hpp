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

  [[nodiscard]] const Loop& loop() const { return script.loops.front(); }
};

// Whether every rank's loader and step were timed alone.
bool has_stages_alone(const ScriptRun& run);
// `alone` may be the same run. Throws if the loop was too short to time.
ScriptPoint script_point(const ScriptRun& together, const ScriptRun& alone);

bool fills_cores(const Analysis& analysis, double usable_cores);
// The stage that takes most of the loop's time.
std::string slowest_in(const Loop& loop);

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
