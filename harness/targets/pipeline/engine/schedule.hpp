// Sizes the next stretch, and the passes over the stages alone, from what earlier ones showed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/analysis/costs.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/stretch.hpp"

namespace funnel {

inline constexpr std::size_t kUsualWindows = 3;
inline constexpr std::size_t kMostWindows = 7;

// One stage on all its lane's workers.
struct LoadedPlan {
  double seconds = 0;
  std::uint64_t expected_items = 0;
};

// One timing of every stage alone.
struct PassPlan {
  std::uint64_t solo_items = 1;
  std::uint64_t recorded_items = 1;
  std::uint64_t solo_batches = 1;
  // For each stage; used where its lane has several workers.
  std::vector<LoadedPlan> loaded;
};

// What is known so far. It only sizes the work: no figure depends on it.
struct Outlook {
  std::vector<StageCost> costs;
  double items_per_second = 0;
  // By lane, inside the pipeline.
  std::vector<Durations> durations;
  double elapsed_seconds = 0;
  // How often the point has been started again, because its rate was impossible.
  int restarts = 0;
};

// A cycle is a pass for each window, as far as time allows, and then a stretch.
class Schedule {
 public:
  Schedule(const PointSpec& point, Outlook outlook);

  [[nodiscard]] PassPlan pass() const;
  [[nodiscard]] StretchPlan stretch(std::size_t windows) const;

  [[nodiscard]] double pass_seconds() const { return pass_seconds_; }
  // Estimates only: both wait for every worker's current item, so they may run over.
  [[nodiscard]] double ramp_seconds() const;
  [[nodiscard]] double window_seconds() const;
  [[nodiscard]] double lap_seconds() const { return lap_seconds(lane_); }
  [[nodiscard]] double cycle_seconds(std::size_t windows) const;
  // How many windows the next stretch should have, with this much time left. Zero if none fits.
  [[nodiscard]] std::size_t windows_within(double seconds) const;

 private:
  [[nodiscard]] double lap_seconds(std::size_t lane) const;

  const PointSpec* point_;
  Outlook outlook_;
  std::size_t lane_;
  WindowPlan windows_;
  double pass_seconds_ = 0;
};

// The least work that exercises every worker.
PassPlan warm_up_pass(const PointSpec& point);

// For workers that finish items at this rate.
LoadedPlan plan_loaded(int workers, double items_per_second, double seconds);

}  // namespace funnel
