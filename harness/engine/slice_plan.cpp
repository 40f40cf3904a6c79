#include "engine/slice_plan.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/limits.hpp"
#include "spec/lanes.hpp"

namespace funnel {

namespace {

constexpr double kRoundsPerPoint = 14;
// Shares of a round.
constexpr double kPipelineShare = 0.4;
constexpr double kSoloShare = 0.35;
constexpr double kTeamShare = 0.25;
// Long enough that threads waking a little apart does not matter.
constexpr double kShortestTeamSeconds = 0.006;
// What reading the clocks around one call costs.
constexpr double kStopwatchSeconds = 15e-6;

std::uint64_t at_least_one(double count) {
  constexpr double kMost = 1e7;
  return static_cast<std::uint64_t>(std::clamp(std::round(count), 1.0, kMost));
}

// Workers in step finish in bursts, and a window must hold whole bursts.
WindowSize window_of(std::uint64_t ramp, double count, std::uint64_t burst) {
  return {ramp, at_least_one(count / static_cast<double>(burst)) * burst, burst};
}

double round_seconds(const PointSpec& point) {
  return std::clamp(point.environment.measure.max_seconds / kRoundsPerPoint, 0.01, 2.0);
}

// What holds the pipeline back, as far as is known.
struct Outlook {
  Limit tightest;
  StageRecord slowest;
  double busy_share_of_cores = 0;
  double batch_share_of_cpu = 0;
};

Outlook outlook_of(std::span<const StageCost> costs, double cores, double rate) {
  double cpu = 0;
  double batch_cpu = 0;
  for (const StageCost& stage : costs) {
    cpu += stage.team_cpu;
    batch_cpu += stage.record.batch ? stage.team_cpu : 0;
  }
  const Limit tightest = find_limits(costs, cores).front();
  return {tightest, costs[tightest.largest_user(costs)].record, rate * cpu / cores,
          batch_cpu / cpu};
}

// The sample stages' shares of the limit. The largest user takes what is too small to be worth
// counting.
std::vector<std::uint64_t> weights_of(const Limit& limit, std::span<const StageCost> costs) {
  std::vector<std::uint64_t> weights(costs.size());
  std::uint64_t left = Window::kWhole;
  for (const std::size_t stage : limit.stages) {
    const double share = limit.demand(costs[stage]) / limit.total_demand(costs);
    if (share > 0.02 && !costs[stage].record.batch && costs[stage].record.name != kCollate) {
      left -= weights[stage] = static_cast<std::uint64_t>(share * Window::kWhole);
    }
  }
  const std::size_t largest = limit.largest_user(costs);
  // Collate is no stage to the pipeline, and follows the last sample stage.
  weights[costs[largest].record.name == kCollate ? largest - 1 : largest] += left;
  return weights;
}

PipelineSlice pipeline_slice(const PointSpec& point, std::span<const StageCost> costs,
                             double rate) {
  const Environment& environment = point.environment;
  const Outlook outlook = outlook_of(costs, environment.usable_cores, rate);
  const bool cores_are_busy = outlook.busy_share_of_cores > 0.5;
  double seconds = round_seconds(point) * kPipelineShare;
  auto ramp = static_cast<double>(items_in_flight(point));
  const double period = cores_are_busy ? environment.quota_period_seconds : 0;
  if (period > 0) {
    // A quota lets a process burst at the start of each period. Use up the first burst, then count
    // whole periods.
    ramp = std::max(ramp, 1.2 * period * rate);
    seconds = std::ceil(std::max(seconds, 5 / rate) / period) * period;
  }

  // The clock suits a window only if several completions fall in it.
  const auto times_for = [&](double items_per_completion) {
    return period > 0 && seconds * rate >= 4 * items_per_completion
               ? std::optional(WindowTimes{ramp / rate, seconds})
               : std::nullopt;
  };

  // Count items out of the loader, unless a batch lane holds it back or takes CPU from it: then
  // only whole batch cycles are representative.
  const bool batches_compete = cores_are_busy && outlook.batch_share_of_cpu > 0.02;
  if (!outlook.slowest.batch && !batches_compete) {
    const double items = std::max(seconds * rate, static_cast<double>(items_in_flight(point)));
    return {sample_lane_count(point) - 1,
            window_of(at_least_one(ramp), items, outlook.slowest.workers),
            weights_of(outlook.tightest, costs), times_for(1)};
  }
  const std::size_t lane = outlook.slowest.batch ? outlook.slowest.lane : point.lanes.size() - 1;
  const int workers = point.lanes[lane].workers;
  const double batch_size = environment.batch_size;
  // The lane that holds the others back finds a batch waiting, so its first call is a typical one.
  // Without a ramp, though, waking late from the last call is counted and not made up, so that
  // saving is for batches far longer than a wait for a core.
  const double long_batch_seconds = cores_are_busy ? 0.25 : 0.03;
  // A limit that spans batch lanes shows only once the queues between them have been used up.
  for (const std::size_t stage : outlook.tightest.stages) {
    if (const StageRecord& user = costs[stage].record; user.batch && user.lane != lane) {
      ramp += batch_size * (user.workers + point.lanes[lane].queue);
    }
  }
  const bool needs_ramp = !outlook.slowest.batch || outlook.tightest.kind != LimitKind::lane ||
                          period > 0 || batch_size / rate < long_batch_seconds;
  return {lane,
          window_of(needs_ramp ? static_cast<std::uint64_t>(ramp / batch_size) + workers : 0,
                    seconds * rate / batch_size, workers),
          {},
          times_for(batch_size)};
}

}  // namespace

WindowSize team_window(int workers, double calls_per_second, double seconds) {
  const double calls = std::max(seconds, kShortestTeamSeconds) * calls_per_second;
  return window_of(workers, calls - (1.5 * workers), workers);
}

SlicePlan plan_warm_up(const PointSpec& point) {
  SlicePlan plan{.solo_items = 2, .recorded_items = 2};
  for (const StageSpec& stage : point.stages) {
    const auto workers = static_cast<std::uint64_t>(stage.workers);
    plan.teams.push_back({workers, workers});
  }
  // While the first batch is in the batch stages, the loader gets as far ahead as it can.
  plan.pipeline = {point.lanes.size() - 1,
                   {0, point.lanes.back().batch ? 1 : 2 * items_in_flight(point)}};
  return plan;
}

SlicePlan plan_round(const PointSpec& point, std::span<const StageCost> costs,
                     double expected_rate) {
  const double seconds = round_seconds(point);
  const double batch_size = point.environment.batch_size;
  SlicePlan plan{.pipeline = pipeline_slice(point, costs, expected_rate)};

  double solo_seconds = 0;
  double team_seconds = 0;
  double batch_seconds = 0;
  for (const StageCost& stage : costs) {
    if (stage.record.batch) {
      batch_seconds += (stage.wall * batch_size) + kStopwatchSeconds;
    } else {
      solo_seconds += stage.wall + kStopwatchSeconds;
      team_seconds += stage.record.workers > 1 ? 1 / stage.items_per_second : 0;
    }
  }
  // The pipeline's own items, as far as time allows.
  const WindowSize& window = plan.pipeline.window;
  const double items = static_cast<double>(window.ramp + window.counted) *
                       (point.lanes[plan.pipeline.lane].batch ? batch_size : 1);
  const double solo_share = kSoloShare + (team_seconds > 0 ? 0 : kTeamShare);
  plan.solo_items = at_least_one(std::min(items, seconds * solo_share / solo_seconds));
  const double team_items = std::min(items, seconds * kTeamShare / team_seconds);
  plan.recorded_items = at_least_one(team_items);
  plan.solo_batches = at_least_one(seconds * 0.1 / batch_seconds);

  for (const StageCost& stage : costs) {
    if (stage.record.name != kCollate) {
      const double rate = stage.items_per_second;
      plan.teams.push_back(stage.record.batch
                               ? team_window(stage.record.workers, rate / batch_size, seconds * 0.1)
                               : team_window(stage.record.workers, rate, team_items / rate));
    }
  }
  return plan;
}

}  // namespace funnel
