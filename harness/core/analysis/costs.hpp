// What each stage costs, from timing it alone.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/spec/measurement.hpp"

namespace funnel {

// The part of a stage's time that its named parts leave over.
inline constexpr const char* kRest = "the rest";

struct Part {
  std::string name;
  double share = 0;
};

// Times are in seconds per item that leaves the pipeline, so a stage pays for the items that it or
// a later stage skips.
struct StageCost {
  StageRecord record;
  // With one worker.
  double wall = 0;
  double cpu = 0;
  double asleep = 0;
  double without_core = 0;  // in the run queue, or lost to the hypervisor
  double device = 0;
  // With the lane's workers. loaded_cpu is the time that the stage keeps a core from other work, so
  // it includes the hypervisor's share.
  double loaded_cpu = 0;
  double loaded_asleep = 0;
  double items_per_second = 0;

  std::map<std::string, double> counters;
  std::map<std::string, double> part_seconds;
  // For a source: "cold", "warm" or "unverified".
  std::string cache_observed;

  // A worker's time per item, with the slowdown that its neighbours cause but without queueing.
  [[nodiscard]] double service() const;
  // Of a GPU stage: the part of that in which the GPU waits for the stage's own thread.
  [[nodiscard]] double host_seconds() const;
  [[nodiscard]] bool is_host_bound() const { return host_seconds() > wall / 2; }
  // Alone and by the wall clock, for a stage that counts its operations, or copies over PCIe.
  [[nodiscard]] std::optional<double> tflops() const;
  [[nodiscard]] std::optional<double> gigabytes_per_second() const;
  // The costliest first, with the rest among them. Empty unless the stage names at least two.
  [[nodiscard]] std::vector<Part> parts() const;
  [[nodiscard]] double seconds_in(const std::string& part) const;
};

// Where the data in these slices came from.
std::string observed_cache(const Tally& tally);

std::vector<StageCost> stage_costs(const std::vector<StageRecord>& stages,
                                   std::span<const Round> rounds);

// The same for each round by itself. A stage that a round left out takes its pooled cost.
std::vector<std::vector<StageCost>> costs_by_round(const std::vector<StageRecord>& stages,
                                                   std::span<const Round> rounds);

}  // namespace funnel
