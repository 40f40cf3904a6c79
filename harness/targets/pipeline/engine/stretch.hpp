// One uninterrupted run of the whole pipeline, and the rounds that it gives.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "core/spec/measurement.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/durations.hpp"
#include "targets/pipeline/engine/window_counter.hpp"

namespace funnel {

struct StretchPlan {
  // The lane whose finished items are counted.
  std::size_t lane = 0;
  WindowPlan windows;
  // For each lane, the time over which its workers start one by one. Empty starts all at once.
  std::vector<double> stagger_seconds;
  // The items that the source is told to get ready.
  std::uint64_t expected_items = 0;
  // In place of the windows: it is asked every few milliseconds, and ends the stretch.
  std::function<bool()> is_over;
  // Wakes workers that wait inside a stage. It may be called more than once.
  std::function<void()> on_stop;
};

// What workers did from their start to their stop, the ramp included. Times are in seconds.
struct LaneWork {
  double items = 0;
  double seconds = 0;
  double idle_seconds = 0;
  // In before_item.
  double hook_seconds = 0;
  double hook_cpu_seconds = 0;
  double thread_cpu_seconds = 0;
  // As stages report it: of this process's other threads, and of other processes.
  double reported_cpu_seconds = 0;
  double delegated_cpu_seconds = 0;
  std::map<Channel, double> device_seconds;
  // From taking an item or batch to passing it on, without waits for other lanes.
  Durations durations;
  // Of each call, by the index of a stage that reports its latency.
  std::map<std::size_t, std::vector<double>> call_seconds;
  // Only with several ranks.
  double run_queue_seconds = 0;
  double source_seconds = 0;
  double source_items = 0;
  // Only within the windows: the samples that left the loader, and their sizes in the source.
  double window_samples = 0;
  double window_bytes = 0;

  LaneWork& operator+=(const LaneWork& other);
};

struct Stretch {
  // In items, also where batches were counted.
  std::vector<Window> windows;
  std::vector<LaneWork> lanes;
  double seconds = 0;
  double process_cpu_seconds = 0;

  // Of all the stages, in whichever thread or process, without before_item.
  [[nodiscard]] double cpu_seconds() const;
  [[nodiscard]] double cpu_seconds_per_item(const PointSpec& point) const;
  // The share of its time that it lost to before_item, such as by evicting files.
  [[nodiscard]] double untimed_share(double cores) const;
};

// One for each window. With takes_out_hooks, their seconds leave out the untimed share.
std::vector<PipelineRound> rounds_of(const Stretch& stretch, const PointSpec& point,
                                     bool takes_out_hooks);

}  // namespace funnel
