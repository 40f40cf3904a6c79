// What funnel advise adds to a result.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/script_point.hpp"
#include "core/spec/measurement.hpp"
#include "core/spec/notes.hpp"

namespace funnel {

// A changed pipeline's rate ÷ the baseline's, from rounds taken in turn.
struct Gain {
  double measured = 1;
  // The 95% interval.
  double low = 0;
  double high = 0;
  // The same ratio from the stages alone, if they were timed.
  std::optional<double> predicted;
  // "helps", "no_gain", "hurts" or "unclear".
  std::string verdict;
  double items_per_second = 0;
  // Its CPU time per item ÷ the baseline's.
  double cpu_share = 1;
  // What is slowest after the change, and whether that is emulated.
  std::string next_stage;
  bool emulated = false;
};

// A fix that leaves less of the CPU time than this is worth having even where the GPU is fed.
inline constexpr double kNotableCpuShare = 0.6;

struct Fix {
  std::string id;
  // What to do, as the start of a sentence: "Resize the dataset once, to a shorter side of 152".
  std::string action;
  // "pixels" or "numbers", if the model would see other data or compute otherwise.
  std::string changes;
  // What to change in the config, and the same for PyTorch or the shell.
  std::string config;
  std::string code;
  // What the trial could not show, or why it failed.
  std::string remark;
  // Unless the trial failed.
  std::optional<Gain> gain;
  // The axes and NAME.KEY settings that it sets, as they would be typed.
  std::map<std::string, std::string> settings;
};

// The slowest stage, made free.
struct Proof {
  std::string stage;
  Gain gain;
};

struct Combination {
  // As they were measured together, which may be with other values than alone. They have no gains.
  std::vector<Fix> steps;
  Gain gain;
};

struct ThreadStep {
  int threads = 0;
  // Of the best rate among the steps, with its 95% interval.
  double share = 0;
  double low = 0;
  double high = 0;
};

struct Range {
  double low = 0;
  double high = 0;
};

// What keeps the GPU 90% busy.
struct Needs {
  double gpu_items_per_second = 0;
  // Loader workers, which outnumber the cores where they wait.
  int workers = 0;
  // Of this machine's kind. Unset if no number of cores would do; the summary says why.
  std::optional<double> cores;
  Range vcpus;
  bool extrapolated = false;
  double disk_bytes_per_second = 0;
  double reads_per_second = 0;
  Range working_bytes;
  double cache_bytes = 0;
  int rent_vcpus = 0;
  int rent_gigabytes = 0;
  std::string summary;
};

// One GPU's needs, extrapolated to many. The Needs are for one host.
struct ClusterSizing {
  int gpus_per_host = 1;
  int hosts = 1;
  std::optional<Needs> now;
  std::optional<Needs> after_fixes;
};

// A machine of a price list.
struct Offer {
  std::string name;
  // Where it has this price, if the list says.
  std::string region;
  std::string gpu;
  double gpus = 0;
  double vcpus = 0;
  double memory_bytes = 0;
  double usd_per_hour = 0;
};

// The job on such a machine, with all its GPUs in use.
struct Running {
  double items_per_second = 0;
  double usd_per_million_items = 0;
  // "gpu", "vcpus", or "loader" where no number of cores would help.
  std::string limit;
  bool extrapolated = false;
  bool has_enough_memory = true;
};

struct RankedMachine {
  Offer offer;
  Running now;
  std::optional<Running> after_fixes;
};

struct MachineRanking {
  // The GPU in question. Empty if there is none.
  std::string gpu;
  // How many of the list's machines have it.
  int offered = 0;
  // The best of them, the cheapest first.
  std::vector<RankedMachine> ranked;
  // Why there are none, or what to bear in mind.
  std::string remark;
};

struct Sizing {
  // Unset without a GPU stage.
  std::optional<double> gpu_items_per_second;
  bool emulated = false;
  std::optional<Needs> now;
  std::optional<Needs> after_fixes;
  // Those fixes.
  std::vector<std::string> fix_ids;
  std::optional<ClusterSizing> cluster;
  std::vector<ThreadStep> thread_steps;
  std::optional<int> threads_enough;
  // Whether those are a model's own threads, and not a loader's workers.
  bool threads_are_inner = false;
  // Unset without a dataset.
  std::optional<double> epoch_seconds;
  std::optional<double> epoch_seconds_after_fixes;
  std::optional<double> epoch_seconds_fed;
  // What the needs are of, where that may not be the user's whole loader.
  std::string caveat;
  // With --machines.
  std::optional<MachineRanking> machines;
};

// A long cold read.
struct SustainedRead {
  double seconds = 0;
  // The two are equal unless it slowed down.
  double first_bytes_per_second = 0;
  double last_bytes_per_second = 0;
  std::optional<double> drop_after_seconds;
  // Whether the reads were seen to come from storage.
  bool confirmed = false;
};

struct Advice {
  // The index of the baseline in the result's points.
  std::size_t point = 0;
  std::optional<Proof> proof;
  // Those that help first, each group by its gain.
  std::vector<Fix> fixes;
  // Each fix's id, with the reason.
  std::vector<Warning> not_tried;
  std::optional<Combination> combination;
  // False if the time ran out on a fix that could yet be the best.
  bool is_settled = true;
  // For a script.
  std::optional<Estimate> estimate;
  Sizing sizing;
  std::optional<ItemSurvey> items;
  std::optional<SustainedRead> sustained;
};

// "6.2× (5.8 to 6.6)".
std::string gain_text(const Gain& gain);
// The action, its outcome and its remark, as sentences.
std::string message_of(const Fix& fix, bool of_script);

// The settings that limit a job to this many threads.
std::string thread_limit_text(int threads);

}  // namespace funnel
