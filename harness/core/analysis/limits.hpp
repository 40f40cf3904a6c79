// The bounds on a pipeline's throughput.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/costs.hpp"

namespace funnel {

enum class LimitKind : std::uint8_t {
  cores,   // the cores over the CPU time per item
  lane,    // a lane's workers over its time per item
  device,  // one device over its busy time per item
  serial,  // a stage whose workers wait for each other: a lock, or a saturated disk
};
inline constexpr std::array kLimitKinds{"cores", "lane", "device", "serial"};

struct Limit {
  LimitKind kind = LimitKind::cores;
  // cpu, disk, network, pcie, gpu, lock or wait.
  std::string resource;
  // Indexes into the stages.
  std::vector<std::size_t> stages;
  // Cores or workers; 1 otherwise.
  double capacity = 1;
  // The share of the capacity that is left after queueing, where that decides the verdict.
  double efficiency = 1;
  double items_per_second = 0;
  bool emulated = false;

  // The seconds of this limit that a stage, or all its stages, take per item.
  [[nodiscard]] double demand(const StageCost& stage) const;
  [[nodiscard]] double total_demand(std::span<const StageCost> costs) const;
  // For a lane: its workers, and the threads inside their calls.
  [[nodiscard]] double threads(std::span<const StageCost> costs) const;
  [[nodiscard]] std::size_t largest_user(std::span<const StageCost> costs) const;
};

// Whether the stage's workers hold each other up by more than sharing the cores explains.
bool is_serial(const StageCost& stage, double cores);

// The tightest first. A limit that only repeats another is left out.
std::vector<Limit> find_limits(std::span<const StageCost> costs, double cores);

}  // namespace funnel
