// The outcome of a sweep, finished or not.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "core/analysis/analysis.hpp"
#include "core/analysis/ranking.hpp"
#include "core/spec/notes.hpp"
#include "results/result/advice.hpp"
#include "results/result/params_text.hpp"
#include "results/result/rank.hpp"
#include "system/machine/machine.hpp"
#include "system/machine/storage.hpp"

namespace funnel {

// The one parameter of a point that stands for a row of a plain Google Benchmark file.
inline constexpr const char* kBenchmarkName = "name";

// Seconds per item.
struct ItemTimes {
  double real = 0;
  double cpu = 0;
};

struct PointFailure {
  // Starts with the stage's name, if that is known.
  std::string message;
  std::string stage;
  bool out_of_memory = false;
};

// Of a point that was not run, from its stages' costs at other points.
struct Forecast {
  double items_per_second = 0;
  Bottleneck bottleneck;
  // Whether an emulated stage sets the rate.
  bool emulated = false;
};

struct PointResult {
  Params params;
  Params workload;
  // At most one of the three is set. Without the first two, the point was not run.
  std::optional<Analysis> analysis;
  std::optional<PointFailure> failure;
  std::optional<Forecast> forecast;
  // Each round's seconds per item.
  std::vector<ItemTimes> rounds;
  // Each run by itself, if the sweep was repeated.
  std::vector<Throughput> runs;
  // The points with which it was measured again, round by round.
  std::vector<std::size_t> interleaved_with;
  // Of a plain Google Benchmark that counts items. Its measured rate is of iterations.
  std::optional<Throughput> counted_items;

  // Zero if it has none.
  [[nodiscard]] int axis(const std::string& key) const;
  [[nodiscard]] bool was_run() const { return analysis || failure; }
};

struct DatasetSummary {
  std::optional<DatasetInfo> info;
  std::optional<std::string> path;
  bool synthetic = false;
  std::vector<SkippedItem> skipped;
  std::optional<Storage> storage;
  // For the profile, and the point at which they were timed.
  std::optional<ItemSurvey> item_times;
  std::size_t timed_point = 0;
};

inline constexpr const char* kMethod = "stretches";
inline constexpr const char* kScriptMethod = "script";
// Of a result that names none.
inline constexpr const char* kFirstMethod = "slices";

struct Result {
  std::string version;
  std::string compiler;
  // How its rates were measured.
  std::string method;
  std::string label;
  // In US dollars.
  std::optional<double> price_per_hour;
  std::vector<std::string> command;
  // JSON.
  std::string config;
  std::string context;
  // Under a launcher it is the first rank's, but with the usable cores of all.
  Machine machine;
  // Both are empty in a plain run.
  std::string launcher;
  std::vector<Rank> ranks;
  DatasetSummary dataset;
  // Of this run alone, with its trials. Under a launcher, of the first rank.
  Traffic traffic;
  // About the run as a whole.
  std::vector<Warning> run_warnings;
  std::size_t planned_points = 0;
  int repeat = 1;
  bool complete = false;
  // Read from a plain Google Benchmark file, so that its points have only a name and a rate.
  bool plain_benchmarks = false;
  std::vector<PointResult> points;
  std::optional<Advice> advice;
};

// "ok", "failed", "predicted" or "not_run".
std::string status_of(const PointResult& point);

Candidate candidate_of(const PointResult& measured, std::size_t index);
// The measured points of each workload that has any, in the sweep's order.
std::vector<std::vector<Candidate>> workloads_of(const Result& result);
std::vector<std::size_t> best_by_workload(const Result& result);
// Of the points given, of which there must be one.
std::size_t lowest_rate_among(std::span<const std::size_t> points, const Result& result);

// For a point that ran out of memory: the largest batch that was measured at its other settings.
std::optional<int> largest_batch_that_fitted(const PointResult& point, const Result& result);

// For a result that is not complete: how far it got.
std::string stopped_text(const Result& result);

// "4 ranks on 2 hosts", and "rank 2 on node7".
std::string ranks_text(const Result& result);
std::string rank_name(std::size_t rank, const Result& result);

// "image", "synthetic photo", "recording".
std::string dataset_item(const Result& result);
// The parameters without an image size, unless the pipeline has images, or for the second unless
// the sweep varies it.
Params without_unused_size(Params params, const Analysis& analysis);
Params telling_params(Params params, const Result& result);

// The telling ones, in the result's own terms: "batch 64, num_workers=2".
std::string point_text(const Params& params, const Result& result);

}  // namespace funnel
