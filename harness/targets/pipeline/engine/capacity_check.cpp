#include "targets/pipeline/engine/capacity_check.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"

namespace funnel {

namespace {

Stretch joined_stretches(std::span<const Stretch> stretches) {
  Stretch all{.lanes = std::vector<LaneWork>(stretches.front().lanes.size())};
  for (const Stretch& stretch : stretches) {
    all.seconds += stretch.seconds;
    all.process_cpu_seconds += stretch.process_cpu_seconds;
    for (std::size_t lane = 0; lane < all.lanes.size(); ++lane) {
      all.lanes[lane] += stretch.lanes[lane];
    }
  }
  return all;
}

}  // namespace

std::optional<std::string> exceeded_capacity(double items_per_second,
                                             std::span<const Stretch> stretches,
                                             const PointSpec& point) {
  // The times include the ramp-up and the rate does not, so allow for its items having cost more.
  constexpr double kSlack = 1.03;
  const auto exceeds = [&](double seconds_per_item, double capacity) {
    return items_per_second * seconds_per_item > capacity * kSlack;
  };
  const Stretch all = joined_stretches(stretches);

  // Ranks that are not pinned may take each other's cores.
  const double cores = point.environment.usable_cores * point.environment.share.ranks_on_host;
  // If the whole run used more cores than we counted, the count is wrong, not the rate.
  const bool cores_bind = all.cpu_seconds() <= cores * all.seconds * kSlack;
  if (cores_bind && exceeds(all.cpu_seconds_per_item(point), cores)) {
    return counted(cores, "core");
  }

  std::map<Channel, double> emulated_devices;
  for (std::size_t lane = 0; lane < all.lanes.size(); ++lane) {
    const LaneWork& work = all.lanes[lane];
    // A lane's items are not those of the rate if a later one makes several of each.
    const bool counts_others = std::ranges::any_of(
        std::span(point.stages).subspan(point.lanes[lane].end),
        [](const StageSpec& stage) { return stage.has(FUNNEL_TRAIT_FANS_OUT); });
    if (work.items == 0 || counts_others) {
      continue;
    }
    const int workers = point.lanes[lane].workers;
    // Outside the windows, each worker wakes up and is cut short, which may cost it an item's time.
    const double items = work.items + (workers * static_cast<double>(stretches.size()));
    if (exceeds((work.seconds - work.idle_seconds - work.hook_seconds) / items, workers)) {
      return fmt::format("the {} of {}", counted(workers, "worker"),
                         point.stages[point.lanes[lane].first].name);
    }
    const bool is_emulated = std::ranges::any_of(
        std::span(point.stages).first(point.lanes[lane].end).subspan(point.lanes[lane].first),
        [](const StageSpec& stage) { return stage.has(FUNNEL_TRAIT_EMULATED); });
    for (const auto& [device, seconds] : work.device_seconds) {
      // Calls from several workers or lanes may overlap on a real device, and each then reports the
      // overlap. On an emulated one they take turns.
      const double each = seconds / work.items;
      emulated_devices[device] += is_emulated ? each : 0;
      if (exceeds(emulated_devices[device], 1) || exceeds(each, workers)) {
        return "its device";
      }
    }
  }
  return std::nullopt;
}

}  // namespace funnel
