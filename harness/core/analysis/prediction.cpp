#include "core/analysis/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/analysis/queueing.hpp"

namespace funnel {

namespace {

// Linux gives each CPU its own queue, and a thread that wakes does not always join the idle one.
// Fitted on two cores, to other seeded pipelines than those that benchmarks/ reports.
constexpr double kWakeUpImbalance = 0.3;

BusyWorkers busy_for(int count, double seconds, double cpu) {
  return {count, std::min(cpu, seconds), std::max(0.0, seconds - cpu)};
}

// A worker that keeps several threads of its own busy queues as that many workers.
int threads_per_worker(std::span<const StageCost> costs, std::size_t lane) {
  double cpu = 0;
  double seconds = 0;
  double most = 1;
  for (const StageCost& stage : costs) {
    if (stage.record.lane == lane) {
      cpu += stage.loaded_cpu;
      seconds += stage.service();
      most = std::max<double>(most, stage.record.inner_threads);
    }
  }
  return static_cast<int>(seconds > 0 ? std::clamp(std::ceil(cpu / seconds), 1.0, most) : 1);
}

double rate_beside(const BusyWorkers& busy, const OtherWorkers& all, int cpus, int sharers) {
  const bool sleeps = busy.asleep > 0.02 * busy.cpu;
  return shared_cpu_rate({sharers * busy.count, busy.cpu, busy.asleep},
                         {sharers * (all.count - busy.count), all.cpu - busy.cpu}, cpus,
                         sleeps ? kWakeUpImbalance : 0) /
         sharers;
}

}  // namespace

double predict(std::span<const StageCost> costs, std::span<const Limit> limits, int cpus,
               int sharers) {
  if (costs.back().record.stage == kPauses) {
    const auto flowing = costs.first(costs.size() - 1);
    const double cores = std::ranges::find(limits, LimitKind::cores, &Limit::kind)->capacity;
    return 1 / ((1 / predict(flowing, find_limits(flowing, cores), cpus, sharers)) +
                (1 / costs.back().items_per_second));
  }
  std::map<std::size_t, BusyWorkers> lanes;
  OtherWorkers all;
  for (const StageCost& stage : costs) {
    const int threads = threads_per_worker(costs, stage.record.lane);
    const BusyWorkers part =
        busy_for(threads * stage.record.workers, threads * stage.service(), stage.loaded_cpu);
    BusyWorkers& lane = lanes[stage.record.lane];
    lane = {part.count, lane.cpu + part.cpu, lane.asleep + part.asleep};
    all.cpu += stage.loaded_cpu;
  }
  // A lane that hardly computes neither queues nor makes others queue.
  std::erase_if(lanes, [&all](const auto& lane) { return lane.second.cpu <= 0.01 * all.cpu; });
  for (const auto& [index, lane] : lanes) {
    all.count += lane.count;
  }

  double rate = limits.front().items_per_second;
  for (const auto& [index, lane] : lanes) {
    rate = std::min(rate, rate_beside(lane, all, cpus, sharers));
  }
  for (const Limit& limit : limits) {
    // Whichever worker holds a lock acts as a lane of one.
    if (limit.resource == "lock") {
      const double cpu = costs[limit.stages.front()].loaded_cpu;
      rate = std::min(
          rate, rate_beside(busy_for(1, 1 / limit.items_per_second, cpu), all, cpus, sharers));
    }
  }
  return rate;
}

void blame_loader_if_it_queues(std::vector<Limit>& limits, std::span<const StageCost> costs,
                               double predicted) {
  const auto loader = std::ranges::find_if(
      limits, [&](const Limit& limit) { return !costs[limit.largest_user(costs)].record.batch; });
  const bool is_device = limits.front().resource == "gpu" || limits.front().resource == "pcie";
  if (is_device && loader != limits.end() && predicted < 0.98 * limits.front().items_per_second) {
    loader->efficiency = predicted / loader->items_per_second;
    loader->items_per_second = predicted;
    std::rotate(limits.begin(), loader, std::next(loader));
  }
}

}  // namespace funnel
