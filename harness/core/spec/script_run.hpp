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

// What differs from the script as it is written.
struct ScriptSettings {
  // Of DataLoader, such as num_workers.
  Params arguments;
  // With these, each worker fetches a batch's items in threads.
  int fetch_threads = 0;
  // Funnel decodes the JPEGs that go to RandomResizedCrop.
  bool native_decode = false;
  std::map<std::string, std::string> variables;
};

struct ScriptPlan {
  std::vector<std::string> command;
  // Whether it may really write its files.
  bool in_place = false;
  // Funnel's own files, to remove if it is killed meanwhile.
  std::vector<std::string> leftovers;
  // It is stopped if its loop takes no batch for this long.
  double loop_timeout_seconds = 0;
  ScriptSettings settings;
  // A FILE:LINE of the loop. Without it, the probe chooses.
  std::string loop;
  // The settings are for the loaders that are made at this FILE:LINE, or without it for all.
  std::string made_at;
  // The class whose items fetch_threads and native_decode are for.
  std::string dataset;
  // The loop runs by itself for this long, or up to the most if the rate has no interval yet.
  double least_seconds = 0;
  double most_seconds = 0;
  // For each stage alone. Zero leaves them out.
  double alone_seconds = 0;
  double buffer_bytes = 0;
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
  // The FILE:LINE at which the loader is made, and the module that does it there, if one does.
  std::string made_at;
  std::string made_by;
  std::string dataset;
  // Zero if they are unknown.
  double length = 0;
  int batch_size = 0;
  int workers = 0;
  int prefetch = 0;
  bool pinned = false;
  bool can_fetch_in_threads = false;
  // The arguments of the RandomResizedCrop that its transform begins with, if it does.
  std::string random_crop;
  std::string library;
  // Its name, if the job uses one.
  std::string gpu;
  double main_bytes = 0;
  double written_bytes = 0;
  // The steps so far and the time, at the ends of the windows in which the loop ran by itself.
  std::vector<std::pair<double, double>> marks;
  int epochs_ended = 0;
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
};

}  // namespace funnel
