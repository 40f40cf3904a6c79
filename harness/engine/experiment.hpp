// One sweep point, set up and measured round by round.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/alone.hpp"
#include "engine/collator.hpp"
#include "engine/pipeline.hpp"
#include "engine/rig.hpp"
#include "engine/slice_plan.hpp"
#include "spec/measurement.hpp"

namespace funnel {

class Experiment {
 public:
  // Sets up and warms up, without the peers. They are null in a plain run.
  Experiment(const PointSpec& spec, Peers* peers);

  // Times each stage alone and then the pipeline, on the same items.
  void run_round();

  [[nodiscard]] bool is_precise() const;
  [[nodiscard]] double warm_up_seconds() const { return warm_up_seconds_; }
  Measurement finish();
  // If the point asks for one.
  void add_survey(Measurement& measurement);
  // Runs the pipeline once more, untimed, if it uses a GPU that NVML can watch.
  std::vector<GpuState> gpus_under_load();

 private:
  // Some slices are too long to be worth repeating in every round.
  struct Extras {
    bool batch_stages = true;
    std::optional<WindowSize> other_cache;
  };

  // For a stage that is replayed.
  void finish_recording();
  Extras choose_extras();
  Round run(const SlicePlan& plan, const Extras& extras);
  void meet();
  PipelineRound take_lone_turn(const PipelineSlice& slice);
  Tally time_team(std::size_t stage, WindowSize size, std::uint32_t cache);
  // Pieces of the reference work a second.
  double reference_speed();
  // Where in the feed a slice of the stages alone starts.
  std::uint64_t position_for(std::uint64_t items);
  [[nodiscard]] std::vector<StageRecord> stage_records() const;
  [[nodiscard]] std::optional<WindowSize> other_cache_window() const;
  [[nodiscard]] std::size_t record_of(std::size_t stage) const;

  // In this order, so that buffers are freed before the stages that supplied them close.
  Rig rig_;
  std::optional<Collator> collator_;
  Alone alone_;
  std::optional<Pipeline> pipeline_;

  Peers* peers_ = nullptr;
  std::vector<StageRecord> records_;
  Round warm_up_;
  std::vector<Round> rounds_;
  double warm_up_seconds_ = 0;
  double seconds_ = 0;
  double batch_stage_seconds_ = 0;
  Tally other_cache_;
  double other_cache_seconds_ = 0;
  std::uint64_t fetched_alone_ = 0;
};

}  // namespace funnel
