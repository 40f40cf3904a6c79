// One start of the user's own script: what is asked of the probe, and what it measured.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "core/spec/measurement.hpp"
#include "core/spec/script_profile.hpp"

namespace funnel {

struct ScriptPlan {
  std::vector<std::string> command;
  // Whether it may really write its files.
  bool in_place = false;
  // Whether it may send what Funnel cannot tell from a write to other machines.
  bool allow_network = false;
  // Funnel's own files, to remove if it is killed meanwhile.
  std::vector<std::string> leftovers;
  // It is stopped if its loop takes no batch for this long.
  double loop_timeout_seconds = 0;
  // Of every DataLoader, such as num_workers.
  Params arguments;
  // A FILE:LINE of the loop. Without it, the probe chooses.
  std::string loop;
  // The loop runs by itself for this long, or up to the most if the rate has no interval yet.
  double least_seconds = 0;
  double most_seconds = 0;
  // For each stage alone.
  double alone_seconds = 0;
  double buffer_bytes = 0;
  // Unless it is zero, a step of this many items a second stands in for the script's.
  double model_rate = 0;
  // Whether trials follow in the same start.
  bool goes_on = false;
};

struct AloneTime {
  double batches = 0;
  double seconds = 0;
  double cpu = 0;
  // Ready to run, but without a core.
  double queued = 0;
};

// Of one rank.
struct LoopRecord {
  // Of its loader in the profile.
  std::string key;
  int rank = 0;
  std::string dataset;
  // Each FILE:LINE at which a DataLoader got the plan's arguments.
  std::vector<std::string> changed_at;
  // Zero if they are unknown.
  double length = 0;
  int batch_size = 0;
  int image_side = 0;
  // Unset if the loader may work ahead in ways of its own.
  std::optional<int> workers;
  // The batches that they keep ready.
  int ahead = 0;
  // Of the user's files that the loop runs through, and of its first batches if there are ranks.
  std::string script_digest;
  std::vector<std::string> batch_digests;
  std::string library;
  // Its name, if the job uses one.
  std::string gpu;
  double main_bytes = 0;
  double written_bytes = 0;
  // The steps so far and the time, at the ends of the windows in which the loop ran by itself.
  std::vector<std::pair<double, double>> marks;
  int epochs_ended = 0;
  int epoch_steps = 0;
  // The batches that the loop takes before it works on them all.
  int at_once = 1;
  // Whether the script ended before all was measured.
  bool is_cut_short = false;
  std::optional<AloneTime> loader_alone;
  std::optional<AloneTime> step_alone;
};

struct ScriptRun {
  // Not empty.
  std::vector<LoopRecord> ranks;
  ScriptProfile profile;
  // By the time: the CPU time so far of all its processes.
  std::map<double, double> cpu_seconds;
  Load load;
  double usable_cores = 0;
  double model_rate = 0;
};

}  // namespace funnel
