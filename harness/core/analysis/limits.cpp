#include "core/analysis/limits.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/spec/format.hpp"
#include "core/spec/script_profile.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

bool uses_device(const StageCost& stage) {
  return stage.record.resource == FUNNEL_RESOURCE_GPU ||
         stage.record.resource == FUNNEL_RESOURCE_PCIE;
}

// Reads that came from memory are never put down to the disk.
bool may_use_disk(const StageCost& stage) {
  return stage.record.resource == FUNNEL_RESOURCE_DISK && stage.cache_observed != "warm";
}

// What a worker inside this stage is mostly doing.
std::string occupation(const StageCost& stage, double cores) {
  if (stage.is_host_bound()) {
    return "cpu";
  }
  if (uses_device(stage) || (may_use_disk(stage) && stage.cache_observed == "cold")) {
    return resource_text(stage.record.resource);
  }
  // A source that runs workers of its own is awake as soon as one of them is.
  const double threads =
      stage.record.source ? std::min<double>(stage.record.inner_threads, cores) : 1;
  if (threads > 1 ? 2 * stage.cpu >= threads * stage.wall : stage.cpu >= stage.asleep) {
    return "cpu";
  }
  if (stage.record.resource == FUNNEL_RESOURCE_NETWORK) {
    return "network";
  }
  return may_use_disk(stage) ? "disk" : "wait";
}

// Whether it sleeps more when it runs by itself, with all its workers, than in one worker's lane.
bool is_held_up(const StageCost& stage, double cores) {
  if (stage.items_per_second == 0) {
    return false;
  }
  const double unhindered =
      std::min(stage.record.workers / stage.service(), cores / stage.loaded_cpu);
  // Workers that lack a core are ready to run; those that wait for a lock are asleep.
  const double blocked_workers = (stage.loaded_asleep - stage.asleep) * stage.items_per_second;
  const double lost_share = 1 - (stage.items_per_second / unhindered);
  return lost_share > 0.15 && blocked_workers > 0.5 * lost_share * stage.record.workers;
}

// A stream goes on arriving while its worker runs the later stages, so its reads look cheap. Its
// rate by itself is the link's.
bool streams_over_slow_link(const StageCost& stage, double cores) {
  return stage.record.source && stage.record.resource == FUNNEL_RESOURCE_NETWORK &&
         total_in(stage.counters, FUNNEL_COUNTER_REQUESTS) < 0.5 && is_held_up(stage, cores);
}

// Whether the lane's workers outrun the link. Cheaper work would then only make them wait longer.
bool waits_for_link(const Limit& lane, std::span<const StageCost> costs, double cores) {
  const StageCost& source = costs[lane.stages.front()];
  const double for_bytes =
      std::max(source.asleep - total_in(source.counters, FUNNEL_COUNTER_FIRST_BYTE_SECONDS), 0.0);
  return streams_over_slow_link(source, cores) &&
         source.items_per_second * (lane.total_demand(costs) - for_bytes) < lane.capacity;
}

Limit finished(Limit limit, std::span<const StageCost> costs) {
  constexpr double kClockStep = 1e-9;
  limit.items_per_second = limit.capacity / std::max(limit.total_demand(costs), kClockStep);
  limit.emulated =
      limit.kind != LimitKind::cores && std::ranges::any_of(limit.stages, [&](std::size_t index) {
        return costs[index].record.emulated;
      });
  return limit;
}

Limit cores_limit(std::span<const StageCost> costs, double cores) {
  Limit limit{.kind = LimitKind::cores, .resource = "cpu", .capacity = cores};
  double total = 0;
  for (const StageCost& stage : costs) {
    total += stage.loaded_cpu;
  }
  for (std::size_t index = 0; index < costs.size(); ++index) {
    // Driving a device takes a trace of CPU, which does not make the stage a user of the cores.
    if (!uses_device(costs[index]) || costs[index].loaded_cpu >= 0.01 * total) {
      limit.stages.push_back(index);
    }
  }
  return finished(limit, costs);
}

void add_lane_limits(std::span<const StageCost> costs, double cores, std::vector<Limit>& limits) {
  std::map<std::size_t, Limit> lanes;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    Limit& lane = lanes[costs[index].record.lane];
    lane.kind = LimitKind::lane;
    lane.capacity = costs[index].record.workers;
    lane.stages.push_back(index);
  }
  for (auto& [index, lane] : lanes) {
    // That wait is the link's limit, and not the lane's.
    if (lane.stages.size() > 1 && waits_for_link(lane, costs, cores)) {
      lane.stages.erase(lane.stages.begin());
    }
    lane.resource = occupation(costs[lane.largest_user(costs)], cores);
    double asleep = 0;
    for (const std::size_t stage : lane.stages) {
      asleep += costs[stage].asleep;
    }
    // Enough workers to fill the cores, and they hardly wait: that is the cores' limit again.
    if (lane.capacity < cores || lane.resource != "cpu" ||
        asleep > 0.1 * lane.total_demand(costs)) {
      limits.push_back(finished(lane, costs));
    }
  }
}

void add_device_limits(std::span<const StageCost> costs, std::vector<Limit>& limits) {
  std::map<Channel, Limit> devices;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    const StageCost& stage = costs[index];
    if (uses_device(stage) && stage.device > 0) {
      Limit& device = devices[stage.record.channel()];
      device.kind = LimitKind::device;
      device.resource = resource_text(stage.record.resource);
      device.stages.push_back(index);
    }
  }
  for (const auto& [key, device] : devices) {
    const StageRecord& first = costs[device.stages.front()].record;
    // One worker that drives the device alone is a tighter limit than the device.
    if (first.workers > 1 || first.lane != costs[device.stages.back()].record.lane) {
      limits.push_back(finished(device, costs));
    }
  }
}

void add_serial_limits(std::span<const StageCost> costs, double cores, std::vector<Limit>& limits) {
  for (std::size_t index = 0; index < costs.size(); ++index) {
    const StageCost& stage = costs[index];
    if ((!is_serial(stage, cores) && !streams_over_slow_link(stage, cores)) || stage.device > 0) {
      continue;
    }
    const bool hardware = uses_device(stage) || may_use_disk(stage) ||
                          stage.record.resource == FUNNEL_RESOURCE_NETWORK;
    limits.push_back(finished({.kind = LimitKind::serial,
                               .resource = hardware ? resource_text(stage.record.resource) : "lock",
                               .stages = {index}},
                              costs));
  }
}

}  // namespace

double Limit::demand(const StageCost& stage) const {
  switch (kind) {
    case LimitKind::cores:
      return stage.loaded_cpu;
    case LimitKind::lane:
      return stage.service();
    case LimitKind::device:
      return stage.device;
    case LimitKind::serial:
      return 1 / stage.items_per_second;
  }
  return 0;
}

double Limit::total_demand(std::span<const StageCost> costs) const {
  double total = 0;
  for (const std::size_t index : stages) {
    total += demand(costs[index]);
  }
  return total;
}

std::size_t Limit::largest_user(std::span<const StageCost> costs) const {
  return std::ranges::max(stages, {}, [&](std::size_t index) { return demand(costs[index]); });
}

double Limit::threads(std::span<const StageCost> costs) const {
  return capacity * costs[largest_user(costs)].record.inner_threads;
}

bool is_serial(const StageCost& stage, double cores) {
  return stage.record.workers > 1 && is_held_up(stage, cores);
}

std::vector<Limit> find_limits(std::span<const StageCost> costs, double cores) {
  std::vector<Limit> limits{cores_limit(costs, cores)};
  add_lane_limits(costs, cores, limits);
  add_device_limits(costs, limits);
  add_serial_limits(costs, cores, limits);
  std::ranges::stable_sort(limits, {}, &Limit::items_per_second);
  return limits;
}

}  // namespace funnel
