// The raw timings of one sweep point: what the engine produces and the analysis reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/channel.hpp"
#include "core/spec/gpu_state.hpp"
#include "core/spec/notes.hpp"
#include "core/spec/requests.hpp"

namespace funnel {

// Sums over items, of the size that each has in the source. Zero if the source does not tell.
struct SizeSums {
  double bytes = 0;
  // Only of calls that were timed one by one: the size squared, and the size × the call's time.
  double squares = 0;
  double byte_seconds = 0;
};

// Totals over a stage's calls in one or more slices. Times are in seconds.
struct Tally {
  double items = 0;
  double passed = 0;  // the items that were not skipped
  double wall = 0;
  double cpu = 0;
  double run_queue = 0;  // ready to run, but without a core
  double stolen = 0;     // by the hypervisor
  double device = 0;
  // Items finished while all the slice's workers were busy, and how long that took.
  double window_items = 0;
  double window_seconds = 0;
  std::map<std::string, double> counters;
  std::map<std::string, double> part_seconds;
  SizeSums sizes;

  // Without the waits for a core.
  [[nodiscard]] double seconds_with_core() const { return wall - run_queue - stolen; }
  Tally& operator+=(const Tally& other);
};

// A stage alone. A tally is empty where it was not timed in that round.
struct StageRound {
  Tally solo;    // with one worker
  Tally loaded;  // with its lane's workers, if they are more than one
};

// One window of a stretch.
struct PipelineRound {
  double items = 0;
  double seconds = 0;
  // These are an equal part of the whole stretch's, its ramp included.
  double cpu_seconds = 0;
  double cpu_items = 0;
  double run_queue_seconds = 0;
  // The workers' time in the source. Only with several ranks.
  double source_seconds = 0;
  double source_items = 0;
  // What Funnel itself added to the window, and took out of its seconds.
  double untimed_seconds = 0;
  // The mean size in the source, of the items in all the stretch's windows.
  double item_bytes = 0;
};

// A window, and a timing of the stages alone from before its stretch, if there was time for one.
struct Round {
  std::vector<StageRound> stages;
  PipelineRound pipeline;
  // The pipeline while the other ranks sleep, if it was this rank's turn.
  PipelineRound lone;
  // The source alone with its lane's workers, in the cache state that the point does not use.
  Tally other_cache;
  // Of the reference work, just before and after the stretch.
  double reference_seconds = 0;
  // The time of all rounds up to its end.
  double elapsed_seconds = 0;
};

// The StageRecord::stage of a script's time outside its steps. No other stage works meanwhile.
inline constexpr const char* kPauses = "pauses";

// A stage's seconds for one batch, in the running pipeline.
struct Latency {
  std::size_t batches = 0;
  double median = 0;
  // With fewer than 100 batches, that is the slowest.
  double p99 = 0;
};

struct StageRecord {
  std::string name;
  std::string stage;
  std::string backend;
  std::size_t lane = 0;
  int workers = 1;
  int inner_threads = 1;
  int device = 0;
  std::uint32_t resource = 0;
  bool source = false;
  bool batch = false;
  bool emulated = false;
  bool to_host = false;
  Facts facts;
  std::optional<Latency> latency;

  [[nodiscard]] Channel channel() const { return {resource, device, to_host}; }
  // Empty if the stage did not report it.
  [[nodiscard]] std::string fact(const std::string& key) const {
    const auto found = facts.find(key);
    return found == facts.end() ? "" : found->second;
  }
};

// What else happened on the machine, as averages over the measurement.
struct Load {
  double steal_cores = 0;
  double other_cores = 0;
  double throttled_share = 0;  // of the quota's periods
  double own_cores = 0;
};

struct CostlyItem {
  std::string name;
  double seconds = 0;
};

// Items by themselves, each through all the sample stages.
struct ItemSurvey {
  std::size_t items = 0;
  double median_seconds = 0;
  // The worst first.
  std::vector<CostlyItem> costliest;
};

struct Measurement {
  // In pipeline order, with collate where samples are gathered.
  std::vector<StageRecord> stages;
  std::vector<Round> rounds;
  bool precise = false;
  std::optional<DatasetInfo> dataset;
  std::vector<SkippedItem> skipped;
  std::vector<Warning> warnings;
  Load load;
  std::vector<GpuState> gpus;
  // Of what the sample stages give. Empty if it varies.
  std::vector<std::int64_t> sample_shape;
  // With MeasureSettings::survey, and the first also with time_items. The memory is that of stages'
  // own processes.
  std::optional<ItemSurvey> survey;
  std::uint64_t helper_process_bytes = 0;
  std::optional<RequestRecord> requests;
  // Where all the above is the first rank's.
  std::vector<Measurement> other_ranks;

  [[nodiscard]] std::size_t rank_count() const { return other_ranks.size() + 1; }
  [[nodiscard]] const Measurement& of_rank(std::size_t rank) const {
    return rank == 0 ? *this : other_ranks[rank - 1];
  }
};

}  // namespace funnel
