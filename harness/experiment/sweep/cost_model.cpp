#include "experiment/sweep/cost_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/prediction.hpp"
#include "core/spec/format.hpp"

namespace funnel {

namespace {

// Only measuring shows whether connections share a link.
bool tells_of(const StageRecord& timed, int workers) {
  return workers == timed.workers ||
         (timed.workers > 1 && timed.resource != FUNNEL_RESOURCE_NETWORK);
}

StageCost with_workers(StageCost cost, int workers, double cores) {
  const int timed = cost.record.workers;
  if (workers == timed) {
    return cost;
  }
  const double ceiling = is_serial(cost, cores) ? cost.items_per_second : INFINITY;
  // Workers slow each other in proportion to how many of them run at once.
  const auto neighbours = [cores](int count) { return std::min<double>(count, cores) - 1; };
  const double share =
      neighbours(timed) > 0 ? std::clamp(neighbours(workers) / neighbours(timed), 0.0, 1.0) : 0;
  cost.loaded_cpu = cost.cpu + ((cost.loaded_cpu - cost.cpu) * share);
  cost.loaded_asleep = cost.asleep;
  cost.record.workers = workers;
  constexpr double kClockStep = 1e-9;
  cost.items_per_second = std::min(workers / std::max(cost.service(), kClockStep),
                                   cores / std::max(cost.loaded_cpu, kClockStep));
  if (ceiling < cost.items_per_second) {
    cost.items_per_second = ceiling;
    cost.loaded_asleep = (workers / ceiling) - cost.loaded_cpu;
  }
  return cost;
}

}  // namespace

std::vector<std::string> setting_keys(const PointSpec& point) {
  std::vector<std::string> keys;
  // What made the data that the next stage gets.
  std::string data;
  for (const StageSpec& stage : point.stages) {
    std::string key = fmt::format("{} {} {} {} size {} batch {} from {}", stage.name, stage.backend,
                                  stage.device, stage.inner_threads, point.environment.image_size,
                                  stage.is_batch() ? point.environment.batch_size : 1,
                                  is_fixed(stage.input) ? format_text(stage.input) : data);
    for (const auto& [name, value] : stage.params) {
      key += fmt::format(" {}={}", name, to_text(value));
    }
    data = stage.has(FUNNEL_TRAIT_KEEPS_FORMAT) ? data : fmt::format("({})", key);
    keys.push_back(std::move(key));
  }
  return keys;
}

void CostModel::learn(const PointSpec& point, const Analysis& analysis) {
  const std::vector<std::string> keys = setting_keys(point);
  std::size_t index = 0;
  for (const StageCost& cost : analysis.stages) {
    // Collate belongs with the stage before it.
    const std::string key =
        cost.record.name == kCollate ? kCollate + keys[index - 1] : keys[index++];
    StageCost& known = costs_.try_emplace(key, cost).first->second;
    if (cost.record.workers > known.record.workers) {
      known = cost;
    }
  }
}

std::optional<Prospect> CostModel::prospect(const PointSpec& point,
                                            const std::vector<std::string>& keys) const {
  if (keys.empty() ||
      !std::ranges::all_of(keys, [this](const std::string& key) { return knows(key); })) {
    return std::nullopt;
  }
  Prospect prospect;
  std::vector<StageCost> costs;
  for (std::size_t lane = 0; lane < point.lanes.size(); ++lane) {
    for (std::size_t index = point.lanes[lane].first; index < point.lanes[lane].end; ++index) {
      const int workers = point.lanes[lane].workers;
      const bool gathers = index + 1 == keys.size() || point.stages[index + 1].is_batch();
      for (const std::string& key : {keys[index], gathers ? kCollate + keys[index] : ""}) {
        if (const auto known = costs_.find(key); known != costs_.end()) {
          prospect.unsure = prospect.unsure || !tells_of(known->second.record, workers);
          costs.push_back(with_workers(known->second, workers, hardware_.usable_cores));
          costs.back().record.lane = lane;
        }
      }
    }
  }
  std::vector<Limit> limits = find_limits(costs, hardware_.usable_cores);
  const double rate = predict(costs, limits, hardware_.affinity_cpus);
  prospect.unsure = prospect.unsure || rate < 0.95 * limits.front().items_per_second;
  blame_loader_if_it_queues(limits, costs, rate);
  prospect.forecast.items_per_second = rate;
  prospect.forecast.bottleneck.stage = costs[limits.front().largest_user(costs)].record.name;
  prospect.forecast.bottleneck.resource = limits.front().resource;
  prospect.forecast.emulated = limits.front().emulated;
  return prospect;
}

}  // namespace funnel
