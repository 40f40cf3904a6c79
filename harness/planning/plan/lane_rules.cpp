#include "planning/plan/lane_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "planning/config/limits.hpp"

namespace funnel {

namespace {

bool takes_turns(const StageSpec& copy, const StageSpec& other) {
  return copy.has(FUNNEL_TRAIT_TAKES_TURNS) && other.traits.resource == FUNNEL_RESOURCE_GPU;
}

bool shares_lane(const ResolvedEntry& before, const ResolvedEntry& entry) {
  if (before.lane() || entry.lane()) {
    return before.lane() == entry.lane();
  }
  if (before.number("threads") || entry.number("threads") ||
      before.spec.is_batch() != entry.spec.is_batch()) {
    return false;
  }
  // A decoder on the GPU has work on the CPU too, which can go on while the model runs.
  if (before.spec.has(FUNNEL_TRAIT_TAKES_RAGGED) &&
      before.spec.traits.resource == FUNNEL_RESOURCE_GPU) {
    return false;
  }
  return !entry.spec.is_batch() || takes_turns(before.spec, entry.spec) ||
         takes_turns(entry.spec, before.spec) || before.spec.channel() == entry.spec.channel();
}

std::vector<LaneSpec> group(std::span<const ResolvedEntry> entries) {
  std::vector<LaneSpec> lanes;
  std::set<std::string> named;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const ResolvedEntry& entry = entries[index];
    if (index == 0 || !shares_lane(entries[index - 1], entry)) {
      if (entry.lane() && !named.insert(*entry.lane()).second) {
        entry.origin.reject(
            fmt::format("the stages of the lane \"{}\" must follow each other.", *entry.lane()));
      }
      lanes.push_back({.first = index, .batch = entry.spec.is_batch()});
    } else if (lanes.back().batch != entry.spec.is_batch()) {
      entry.origin.reject(
          fmt::format("the lane \"{}\" cannot hold both sample and batch stages.", *entry.lane()));
    }
    lanes.back().end = index + 1;
  }
  return lanes;
}

// The one value that the lane's stages give for a key, if any does.
std::optional<int> agreed(std::span<const ResolvedEntry> lane, const std::string& key) {
  std::optional<int> value;
  for (const ResolvedEntry& entry : lane) {
    const std::optional<int> own = entry.number(key);
    if (own && value && own != value) {
      entry.origin.reject(fmt::format("{} sets {} to {}, but another stage of its lane sets {}.",
                                      entry.spec.name, key, *own, *value));
    }
    value = own ? own : value;
  }
  return value;
}

}  // namespace

std::vector<LaneSpec> assign_lanes(std::span<ResolvedEntry> entries, int threads) {
  std::vector<LaneSpec> lanes = group(entries);
  int workers_before = 0;
  int all_workers = 0;
  for (LaneSpec& lane : lanes) {
    const std::span<ResolvedEntry> members = entries.subspan(lane.first, lane.end - lane.first);
    const bool has_one = lane.batch && !members.back().spec.has(FUNNEL_TRAIT_SENDS_REQUESTS);
    lane.workers = agreed(members, "threads").value_or(has_one ? 1 : threads);
    const std::optional<int> prefetch = agreed(members, "prefetch");
    if (lane.batch) {
      lane.queue = prefetch.value_or(kDefaultPrefetch);
    } else if (lane.first > 0) {
      lane.queue = prefetch.value_or(kDefaultPrefetch) * std::max(lane.workers, workers_before);
    } else if (prefetch) {
      members.front().origin.reject(
          "prefetch sizes the queue in front of a lane, and the first lane has none. Set it on the "
          "batch stage.");
    }
    workers_before = lane.workers;
    all_workers += lane.workers;
    if (all_workers > kMaxWorkersInPoint) {
      members.front().origin.reject(
          fmt::format("the lanes up to here have {} workers, and the most is {}. Lower threads.",
                      with_commas(all_workers), with_commas(kMaxWorkersInPoint)));
    }
    for (ResolvedEntry& entry : members) {
      const bool cpu_model = lane.batch && entry.spec.traits.resource == FUNNEL_RESOURCE_CPU;
      entry.spec.workers = lane.workers;
      entry.spec.inner_threads = entry.number("inner_threads")
                                     .value_or(cpu_model ? std::max(1, threads / lane.workers) : 1);
    }
  }
  return lanes;
}

}  // namespace funnel
