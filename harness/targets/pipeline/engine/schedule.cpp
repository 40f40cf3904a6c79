#include "targets/pipeline/engine/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/analysis/limits.hpp"
#include "core/spec/lanes.hpp"

namespace funnel {

namespace {

// What reading the clocks around one call costs.
constexpr double kStopwatchSeconds = 15e-6;

std::uint64_t at_least_one(double count) {
  constexpr double kMost = 1e7;
  return static_cast<std::uint64_t>(std::clamp(std::round(count), 1.0, kMost));
}

// Four cycles then fill the point's time.
double usual_window_seconds(const Environment& environment) {
  constexpr double kShareOfPoint = 0.038;
  // With several ranks, each stretch is followed by one in which a single rank runs.
  const double share = kShareOfPoint * (environment.share.ranks > 1 ? 0.65 : 1);
  return std::clamp(share * environment.measure.max_seconds, 0.002, 1.0);
}

double cpu_seconds_per_item(const Outlook& outlook, bool only_batch_stages = false) {
  double seconds = 0;
  for (const StageCost& stage : outlook.costs) {
    seconds += stage.record.batch || !only_batch_stages ? stage.loaded_cpu : 0;
  }
  return seconds;
}

bool keeps_cores_busy(const Outlook& outlook, double cores) {
  return outlook.items_per_second * cpu_seconds_per_item(outlook) > cores / 2;
}

// Whether every batch will leave the pipeline without holding the loader back or taking its cores.
bool batches_pass_freely(const Outlook& outlook, double cores) {
  constexpr double kLeastHeadroom = 1.05;
  const auto holds_back = [&](const Limit& limit) {
    return outlook.costs[limit.largest_user(outlook.costs)].record.batch &&
           limit.items_per_second < kLeastHeadroom * outlook.items_per_second;
  };
  const bool takes_cores =
      keeps_cores_busy(outlook, cores) &&
      cpu_seconds_per_item(outlook, true) > 0.02 * cpu_seconds_per_item(outlook);
  return !takes_cores && std::ranges::none_of(find_limits(outlook.costs, cores), holds_back);
}

// One stalled request must not lengthen the stretches, in which the other workers go on requesting.
double longest_planned_item(const PointSpec& point) {
  return point.stages.front().traits.resource == FUNNEL_RESOURCE_NETWORK
             ? point.environment.measure.max_seconds / 10
             : std::numeric_limits<double>::infinity();
}

// An item's time in the lanes that have several workers, which may finish in bursts.
double item_seconds(const PointSpec& point, const Outlook& outlook, bool batch_lanes) {
  double seconds = 0;
  for (std::size_t lane = 0; lane < point.lanes.size(); ++lane) {
    if (point.lanes[lane].batch == batch_lanes && point.lanes[lane].workers > 1) {
      seconds += outlook.durations[lane].weighted_mean();
    }
  }
  return seconds;
}

}  // namespace

Schedule::Schedule(const PointSpec& point, Outlook outlook)
    : point_(&point), outlook_(std::move(outlook)), lane_(point.lanes.size() - 1) {
  const Environment& environment = point.environment;
  const double usual = usual_window_seconds(environment);
  // A slow loader makes few batches, so count its items as they go into them. One impossible
  // rate may be chance, but after two only what leaves the pipeline is trusted.
  // A stage that takes ragged batches may yet skip some of them.
  const bool is_ragged = point.any_stage_has(FUNNEL_TRAIT_TAKES_RAGGED);
  if (sample_lane_count(point) > 0 && !is_ragged && outlook_.restarts < 2 &&
      lap_seconds(lane_) > usual / 4 && batches_pass_freely(outlook_, environment.usable_cores)) {
    lane_ = sample_lane_count(point) - 1;
  }

  const double item = std::min(item_seconds(point, outlook_, false), longest_planned_item(point));
  windows_.ramp_seconds = std::max(0.3 * usual, 3 * item) + item_seconds(point, outlook_, true);
  // When a point's time is extended, lengthen its stretches instead of adding more.
  const double longer = std::min(outlook_.elapsed_seconds / 30, 1.0);
  windows_.seconds = std::max({usual, 2 * item, longer});
  pass_seconds_ = std::max(0.8 * usual, 0.4 * window_seconds());
  if (outlook_.restarts > 0) {
    const double factor = std::exp2(outlook_.restarts);
    windows_.ramp_seconds *= std::sqrt(factor);
    windows_.seconds = std::max(windows_.seconds, 0.02) * factor;
  }
  if (const double period = environment.quota_period_seconds;
      period > 0 && keeps_cores_busy(outlook_, environment.usable_cores)) {
    // A quota lets a process burst at the start of each period. Use up the first burst, then count
    // whole periods.
    windows_.ramp_seconds = std::max(windows_.ramp_seconds, 1.2 * period);
    windows_.seconds = std::max(1.0, std::round(windows_.seconds / period)) * period;
  }
}

double Schedule::lap_seconds(std::size_t lane) const {
  const LaneSpec& spec = point_->lanes[lane];
  return lap_of(*point_, lane) * (spec.batch ? point_->environment.batch_size : 1) /
         outlook_.items_per_second;
}

double Schedule::ramp_seconds() const {
  return std::max(windows_.ramp_seconds + (lap_seconds(lane_) / 2), lap_seconds(lane_));
}

double Schedule::window_seconds() const { return std::max(windows_.seconds, lap_seconds(lane_)); }

double Schedule::cycle_seconds(std::size_t windows) const {
  const auto count = static_cast<double>(windows);
  const double stretches = point_->environment.share.ranks > 1 ? 2 : 1;
  return (count * pass_seconds_) + (stretches * (ramp_seconds() + (count * window_seconds())));
}

std::size_t Schedule::windows_within(double seconds) const {
  if (2 * cycle_seconds(kUsualWindows) <= seconds) {
    return kUsualWindows;
  }
  // The last stretch takes what is left.
  std::size_t windows = kMostWindows;
  while (windows > 0 && cycle_seconds(windows) > seconds) {
    --windows;
  }
  return windows;
}

StretchPlan Schedule::stretch(std::size_t windows) const {
  StretchPlan plan{.lane = lane_, .windows = windows_};
  plan.windows.windows = windows;
  for (const Durations& lane : outlook_.durations) {
    plan.stagger_seconds.push_back(lane.mean());
  }
  // A rank goes on until the others have finished.
  const double spare = point_->environment.share.ranks > 1 ? 1.5 : 1.2;
  const double seconds = ramp_seconds() + (static_cast<double>(windows) * window_seconds());
  plan.expected_items =
      at_least_one(spare * seconds * outlook_.items_per_second) + items_in_flight(*point_);
  return plan;
}

PassPlan Schedule::pass() const {
  const double batch_size = point_->environment.batch_size;
  double solo_seconds = 0;
  double loaded_seconds = 0;
  double batch_seconds = 0;
  for (const StageCost& stage : outlook_.costs) {
    if (stage.record.batch) {
      batch_seconds += (stage.wall * batch_size) + kStopwatchSeconds;
    } else {
      solo_seconds += stage.wall + kStopwatchSeconds;
      loaded_seconds += stage.record.workers > 1 ? 1 / stage.items_per_second : 0;
    }
  }
  // How a pass's time is divided.
  const double loaded_share = loaded_seconds > 0 ? 0.4 : 0;
  constexpr double kBatchShare = 0.15;
  // No more items than a window has, so that the stretch that follows takes the same ones.
  const double items = window_seconds() * outlook_.items_per_second;
  const double loaded_items =
      loaded_seconds > 0 ? std::min(items, pass_seconds_ * loaded_share / loaded_seconds) : 1;
  PassPlan plan{.solo_items = at_least_one(
                    std::min(items, pass_seconds_ * (1 - loaded_share) / solo_seconds)),
                .recorded_items = at_least_one(loaded_items),
                .solo_batches = at_least_one(pass_seconds_ * kBatchShare / batch_seconds)};
  for (const StageCost& stage : outlook_.costs) {
    if (stage.record.name != kCollate) {
      const double rate = stage.items_per_second;
      plan.loaded.push_back(
          plan_loaded(stage.record.workers, rate,
                      stage.record.batch ? pass_seconds_ * kBatchShare : loaded_items / rate));
    }
  }
  return plan;
}

PassPlan warm_up_pass(const PointSpec& point) {
  PassPlan plan{.solo_items = 2, .recorded_items = 2};
  for (const StageSpec& stage : point.stages) {
    plan.loaded.push_back(plan_loaded(stage.workers, 0, 0));
    plan.loaded.back().seconds = 0;
  }
  return plan;
}

LoadedPlan plan_loaded(int workers, double items_per_second, double seconds) {
  // Long enough that threads waking a little apart does not matter.
  constexpr double kShortestSeconds = 0.006;
  const double whole = std::max(seconds, kShortestSeconds);
  // One lap comes before the window, and another is under way after it.
  const double laps = items_per_second > 0 ? 2 * workers / items_per_second : 0;
  return {.seconds = std::max(whole - laps, kShortestSeconds),
          .expected_items = at_least_one((1.2 * whole * items_per_second) + (3 * workers))};
}

}  // namespace funnel
