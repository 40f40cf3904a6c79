// The machine that a pipeline needs. Pure functions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/spec/point_spec.hpp"
#include "results/result/advice.hpp"
#include "system/machine/machine.hpp"

namespace funnel::advise {

// The share of the time for which the GPU is to be busy.
inline constexpr double kFedShare = 0.9;

// The tightest limit of the GPU or its link, if other stages feed it.
const Limit* gpu_limit_of(const Analysis& analysis);

// Private memory, as it was measured in a script.
struct ScriptMemory {
  double main_bytes = 0;
  double worker_bytes = 0;
};

struct Loader {
  // Null for a script.
  const PointSpec* spec = nullptr;
  const Analysis* analysis = nullptr;
  // Of the whole dataset. Zero where that is unknown.
  double dataset_bytes = 0;
  // Of one decoded image, and of the stages' own processes together.
  double image_bytes = 0;
  double process_bytes = 0;
  // The same pipeline on more threads, which may show a lock that this one does not.
  const Analysis* crowded = nullptr;
  // What the storage was seen to sustain. Zero where that is unknown.
  double storage_bytes_per_second = 0;
  // The names of the stages that run the user's code, or stand in for it.
  std::vector<std::string> users_stages;
  // The workers that a trial showed to help, or zero.
  int advised_workers = 0;
  std::optional<ScriptMemory> memory;
  // Why no number of cores will do, if that is known already.
  std::string obstacle;
  // What is read for an item, where the source was made free and so read nothing.
  std::optional<double> item_bytes;
  // What a fix leaves of the analysis's CPU time, where the fix has no analysis of its own.
  double cpu_share = 1;
};

// Each GPU has a process of its own, with such a loader.
struct Layout {
  int gpus_per_host = 1;
  int hosts = 1;
};

struct Request {
  std::optional<double> sustained_seconds;
  // What to extrapolate the sizing to.
  Layout layout;
  bool size_anyway = false;
};

// Those of one host. The rate is one GPU's.
Needs needs_of(const Loader& loader, double gpu_items_per_second, const Machine& machine,
               const Layout& layout = {});

struct ThreadTrial {
  int threads = 0;
  // Relative to the baseline. Unset for the baseline itself.
  std::optional<Gain> gain;
};

// In order of threads.
std::vector<ThreadStep> thread_steps_of(std::span<const ThreadTrial> trials);
std::optional<int> threads_enough(std::span<const ThreadStep> steps);

}  // namespace funnel::advise
