#include "targets/pipeline/engine/stretch.hpp"

#include <algorithm>

#include "core/spec/lanes.hpp"

namespace funnel {

namespace {

LaneWork sum_of(const std::vector<LaneWork>& lanes) {
  LaneWork sum;
  for (const LaneWork& lane : lanes) {
    sum += lane;
  }
  return sum;
}

double known_cpu_seconds(const LaneWork& lane) {
  return lane.thread_cpu_seconds + lane.reported_cpu_seconds + lane.delegated_cpu_seconds;
}

}  // namespace

LaneWork& LaneWork::operator+=(const LaneWork& other) {
  items += other.items;
  seconds += other.seconds;
  idle_seconds += other.idle_seconds;
  hook_seconds += other.hook_seconds;
  hook_cpu_seconds += other.hook_cpu_seconds;
  thread_cpu_seconds += other.thread_cpu_seconds;
  reported_cpu_seconds += other.reported_cpu_seconds;
  delegated_cpu_seconds += other.delegated_cpu_seconds;
  for (const auto& [device, busy] : other.device_seconds) {
    device_seconds[device] += busy;
  }
  durations += other.durations;
  for (const auto& [stage, calls] : other.call_seconds) {
    call_seconds[stage].insert(call_seconds[stage].end(), calls.begin(), calls.end());
  }
  run_queue_seconds += other.run_queue_seconds;
  source_seconds += other.source_seconds;
  source_items += other.source_items;
  window_samples += other.window_samples;
  window_bytes += other.window_bytes;
  return *this;
}

double Stretch::cpu_seconds() const {
  const LaneWork all = sum_of(lanes);
  return std::max(process_cpu_seconds, all.reported_cpu_seconds) + all.delegated_cpu_seconds -
         all.hook_cpu_seconds;
}

// Lane by lane, since one may be whole batches ahead of another.
double Stretch::cpu_seconds_per_item(const PointSpec& point) const {
  const double known = known_cpu_seconds(sum_of(lanes));
  double per_item = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    // What the loader spent on items that it skipped is a cost of those that it delivered.
    const double items = lanes[point.lanes[lane].batch ? lane : sample_lane_count(point) - 1].items;
    if (items > 0 && known > 0) {
      per_item += cpu_seconds() * known_cpu_seconds(lanes[lane]) / known / items;
    }
  }
  return per_item;
}

// Time in before_item slows the pipeline only as far as its lane had no idle time to spend on it,
// and the other lanes and the cores had time to spare.
double Stretch::untimed_share(double cores) const {
  double largest = 0;
  for (const LaneWork& hooked : lanes) {
    double share = (hooked.hook_seconds - hooked.idle_seconds) / hooked.seconds;
    for (const LaneWork& other : lanes) {
      if (&other != &hooked) {
        share = std::min(share, (other.idle_seconds + other.hook_seconds) / other.seconds);
      }
    }
    largest = std::max(largest, share);
  }
  return std::min(largest, std::max(0.0, 1 - (cpu_seconds() / (cores * seconds))));
}

std::vector<PipelineRound> rounds_of(const Stretch& stretch, const PointSpec& point,
                                     bool takes_out_hooks) {
  const double untimed =
      takes_out_hooks ? stretch.untimed_share(point.environment.usable_cores) : 0;
  const LaneWork all = sum_of(stretch.lanes);
  const double per_item = stretch.cpu_seconds_per_item(point);
  const double items = per_item > 0 ? stretch.cpu_seconds() / per_item : all.items;
  const auto count = static_cast<double>(stretch.windows.size());
  std::vector<PipelineRound> rounds;
  rounds.reserve(stretch.windows.size());
  for (const Window& window : stretch.windows) {
    rounds.push_back({.items = window.completions,
                      .seconds = window.seconds * (1 - untimed),
                      .cpu_seconds = stretch.cpu_seconds() / count,
                      .cpu_items = items / count,
                      .run_queue_seconds = all.run_queue_seconds / count,
                      .source_seconds = all.source_seconds / count,
                      .source_items = all.source_items / count,
                      .untimed_seconds = window.seconds * untimed,
                      .item_bytes = all.window_bytes / std::max(all.window_samples, 1.0)});
  }
  return rounds;
}

}  // namespace funnel
