// Works out when all would have happened, had some of it taken another time.
//
// Work on the GPU starts after its launch, after the work before it on its stream, and after the
// work of another stream that it was seen to wait for. The host waits at each synchronisation.
// With no change, a replay gives the times of the trace.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/trace/timeline.hpp"

namespace funnel {

struct ReplayChange {
  // What takes no time at all. With `only_at`, just in the contexts that are true there.
  std::optional<GpuUse> removed;
  const std::vector<bool>* only_at = nullptr;
  // The time of each unit of the profiler's own work, to take out.
  double overhead_seconds = 0;
  // For the time in the loader.
  std::optional<double> wait_factor;
};

// When each step was done: on the GPU, or without one on the host.
std::vector<double> step_ends(const Timeline& timeline);

class Replay {
 public:
  explicit Replay(const Timeline& timeline);

  // From the end of the first step to that of the last. With fewer than two, all the GPU's time.
  [[nodiscard]] double seconds_with(const ReplayChange& change) const;
  [[nodiscard]] Timeline timeline_with(const ReplayChange& change) const;

 private:
  struct Dependency {
    // Into the timeline's `gpu`.
    std::optional<std::uint32_t> work;
    double delay = 0;
  };
  struct Dependencies {
    double delay_after_launch = 0;
    Dependency own_stream;
    Dependency other_stream;
  };
  class Run;

  const Timeline* timeline_;
  std::vector<Dependencies> dependencies_;
};

}  // namespace funnel
