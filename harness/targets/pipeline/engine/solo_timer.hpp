// Times each stage while nothing else runs, on the real output of the stage before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "core/spec/measurement.hpp"
#include "targets/pipeline/engine/collator.hpp"
#include "targets/pipeline/engine/durations.hpp"
#include "targets/pipeline/engine/rank_sync.hpp"
#include "targets/pipeline/engine/recording.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"

namespace funnel {

// One tally for each of the runner's stages, and a last one for collate.
using Tallies = std::vector<Tally>;

class SoloTimer {
 public:
  explicit SoloTimer(StageRunner& runner);

  // The sample stages' output for a few items, others each time. Rejects a dataset of which none
  // gets through.
  std::span<const Packet> probe();
  // By sample stage: the smallest item that it made in any probe, or zero if it made none.
  [[nodiscard]] std::span<const std::uint64_t> probed_bytes() const { return probed_bytes_; }
  // From here on, samples are gathered as they are in the pipeline.
  void gather_with(const Collator& collator);

  // One worker of each sample lane takes `timed` items from `position` through the lane's stages,
  // one at a time, so each stage finds its input as warm in the cache as it would in the pipeline.
  // All the lane's workers then record, untimed, up to `recorded` items.
  void time_sample_stages(std::uint64_t position, std::uint64_t timed, std::uint64_t recorded,
                          Tallies& tallies);
  void time_batch_stages(std::uint64_t batches, Tallies& tallies);

  // All the lane's workers run one stage, on what the two functions above recorded. Time the last
  // stage first: a stage's calls overwrite the views that the next one reads.
  Tally time_loaded(std::size_t stage, double seconds, const StageRunner::Upcoming& items,
                    const RankSync& ranks);

  // By lane, of the items that one worker has taken through it, without waits for a core.
  std::vector<Durations> take_durations();

  // Frees the recordings.
  void forget();

  // One item of the dataset through the first stages, without waits for a core. Nullopt if
  // skipped.
  std::optional<double> time_item(std::uint64_t id, std::size_t stages);

 private:
  // A worker's own buffers, apart from the pipeline's, which may be in use across a pause.
  struct WorkerBuffers {
    Packet packet;
    std::vector<Scratch> scratch;
    // Stands in for the batches: large enough that writing to it misses the core's cache, as they
    // do.
    Block ring_block;
    funnel_buffer ring{};
    std::uint64_t ring_turns = 0;
    funnel_buffer slot{};
  };

  // False if no item reached the end.
  bool try_sample_lanes(std::uint64_t position, std::uint64_t timed, std::uint64_t recorded,
                        Tallies& tallies);
  void time_lane(std::size_t lane, std::uint64_t position, std::uint64_t count, Tallies& tallies);
  void run_lane(Worker& worker, std::uint64_t position, std::uint64_t index, Tallies* tallies);
  // False if the item goes no further. Adds its time, without waits for a core.
  bool run_stage(Worker& worker, std::size_t stage, std::uint32_t flags, Tallies* tallies,
                 double& seconds);
  void record(std::size_t stage, const Packet& packet);
  void deliver(WorkerBuffers& buffers, Tallies& tallies);
  void top_up(std::size_t lane, std::uint64_t position, std::uint64_t from, std::uint64_t to);
  void load_input(WorkerBuffers& buffers, std::size_t stage, std::uint64_t position,
                  std::uint64_t index) const;
  // Moves on to the next place in the ring, and gives it if the stage should write there.
  const funnel_buffer* next_slot(WorkerBuffers& buffers, std::size_t stage) const;
  [[nodiscard]] bool is_recorded(std::size_t stage) const;

  StageRunner* runner_;
  const Collator* collator_ = nullptr;
  bool direct_ = false;
  bool probing_ = false;
  std::uint64_t next_probed_ = 0;
  std::uint64_t delivered_ = 0;
  // How many items the sample stages last made of one, if that is more than one.
  double fan_out_ = 1;
  std::vector<std::uint64_t> probed_bytes_;
  std::vector<Durations> durations_;
  std::vector<WorkerBuffers> buffers_;
  // Of each stage's output.
  std::deque<Recording> recordings_;
};

}  // namespace funnel
