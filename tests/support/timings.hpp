// Measurements written by hand, for code that needs no clock.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/spec/measurement.hpp"
#include "funnel/plugin.h"

namespace funnel::test {

// Times are in milliseconds per item.
struct Timing {
  std::string name;
  double cpu = 0;
  double wait = 0;
  int workers = 1;
  std::size_t lane = 0;
  // If set, the lane's workers together manage only this, and sleep for the rest of their time.
  double loaded_rate = 0;
  std::uint32_t resource = FUNNEL_RESOURCE_CPU;
};

inline Timing emulated_model(double items_per_second, std::size_t lane) {
  return {.name = "model",
          .wait = 1000 / items_per_second,
          .lane = lane,
          .resource = FUNNEL_RESOURCE_GPU};
}

// Identical rounds of ten items, on a machine of this many cores.
inline Measurement measurement_of(const std::vector<Timing>& stages, double pipeline_rate,
                                  double cores = 2, std::size_t rounds = 6) {
  constexpr double kItems = 10;
  Measurement measurement;
  Round round{.pipeline = {kItems, kItems / pipeline_rate, 0, kItems}};
  for (const Timing& stage : stages) {
    const bool gpu = stage.resource == FUNNEL_RESOURCE_GPU;
    measurement.stages.push_back({.name = stage.name,
                                  .lane = stage.lane,
                                  .workers = stage.workers,
                                  .resource = stage.resource,
                                  .source = stage.resource == FUNNEL_RESOURCE_DISK,
                                  .batch = gpu,
                                  .emulated = gpu});
    const double cpu = kItems * stage.cpu / 1000;
    const double wall = cpu + (kItems * stage.wait / 1000);
    StageRound timed{
        .solo = {
            .items = kItems, .passed = kItems, .wall = wall, .cpu = cpu, .device = gpu ? wall : 0}};
    if (stage.workers > 1) {
      Tally& loaded = timed.loaded = timed.solo;
      loaded.window_items = kItems;
      loaded.window_seconds = stage.loaded_rate > 0 ? kItems / stage.loaded_rate
                                                    : std::max(wall / stage.workers, cpu / cores);
      loaded.wall = loaded.window_seconds * stage.workers;
      loaded.run_queue = stage.loaded_rate > 0 ? 0 : loaded.wall - wall;
    }
    round.stages.push_back(timed);
    round.pipeline.cpu_seconds += cpu;
  }
  measurement.rounds.assign(rounds, round);
  return measurement;
}

}  // namespace funnel::test
