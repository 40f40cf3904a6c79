// One sweep point, set up and measured cycle by cycle.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/measurement.hpp"
#include "targets/pipeline/engine/collator.hpp"
#include "targets/pipeline/engine/passes.hpp"
#include "targets/pipeline/engine/pipeline.hpp"
#include "targets/pipeline/engine/schedule.hpp"
#include "targets/pipeline/engine/solo_timer.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"
#include "targets/pipeline/engine/time_limit.hpp"

namespace funnel {

class Experiment {
 public:
  // Sets up and warms up, without the other ranks.
  Experiment(const PointSpec& spec, RankSync ranks);

  // Times the stages alone, and then the pipeline on the same items. Each window gives a round.
  void run_cycle(std::size_t windows);
  void drop_last_cycle() { log_ = previous_log_; }
  // Drops every round. Later stretches are longer.
  void start_again();

  [[nodiscard]] Schedule schedule() const;
  [[nodiscard]] Standing standing() const;
  // See capacity_check.hpp.
  [[nodiscard]] std::optional<std::string> exceeded_capacity() const;
  [[nodiscard]] double warm_up_seconds() const { return warm_up_seconds_; }

  Measurement finish();
  // In place of the cycles and of finish(), for a pipeline that ends in a server.
  Measurement measure_server();
  // If the point asks for one.
  void add_survey(Measurement& measurement);
  // Runs the pipeline once more, untimed, if it uses a GPU that NVML can watch.
  std::vector<GpuState> gpus_under_load();

 private:
  // Everything recorded by the cycles so far.
  struct Log {
    std::vector<Round> rounds;
    std::vector<Stretch> stretches;
    // By lane.
    std::vector<Durations> in_pipeline;
    std::vector<Durations> solo;
    PassCosts pass_costs;
    double seconds = 0;
  };

  void warm_up();
  Round run_pass(const PassPlan& plan, std::uint64_t position, double elapsed_seconds,
                 PassCosts& costs, const RankSync& ranks);
  Stretch run_stretch(const StretchPlan& plan, const RankSync& ranks = RankSync());
  [[nodiscard]] bool has_lone_turn() const;
  // The machine's speed, in runs of the reference work per second.
  double reference_speed();
  [[nodiscard]] std::vector<StageRecord> stage_records() const;

  // In this order, so that buffers are freed before the stages that supplied them close.
  StageRunner runner_;
  std::optional<Collator> collator_;
  SoloTimer solo_;
  Passes passes_;
  std::optional<Pipeline> pipeline_;

  RankSync ranks_;
  std::vector<StageRecord> records_;
  std::optional<Warning> first_touch_;
  Round warm_up_;
  double warm_up_seconds_ = 0;
  int restarts_ = 0;
  Log log_;
  Log previous_log_;
};

}  // namespace funnel
