#include "core/analysis/gpu_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

constexpr const char* kPowerCap = "power_cap";
constexpr std::array<std::pair<std::uint64_t, const char*>, 5> kReasons{{{0x102, "clock_setting"},
                                                                         {0x4, kPowerCap},
                                                                         {0x8, "hardware_slowdown"},
                                                                         {0x60, "thermal"},
                                                                         {0x80, "power_brake"}}};

bool is_on_gpu(const StageCost& stage) { return stage.record.resource == FUNNEL_RESOURCE_GPU; }

std::optional<Warning> shared(const GpuState& gpu) {
  constexpr double kBusyPercent = 5;
  std::vector<std::string> signs;
  if (gpu.prior_utilization_percent >= kBusyPercent) {
    signs.push_back(
        fmt::format("it was {:.0f}% busy before the sweep", *gpu.prior_utilization_percent));
  }
  // A container sees other process numbers than NVML does, so they are only counted.
  if (gpu.processes > std::max(gpu.own_processes.value_or(1), 1U)) {
    signs.push_back(fmt::format("{} processes have it open", *gpu.processes));
  }
  if (signs.empty()) {
    return std::nullopt;
  }
  return Warning{"gpu_shared",
                 fmt::format("Another job is using the GPU at {}: {}. Rates may be low, and the "
                             "utilisation is of all jobs. Stop it, or choose another device.",
                             gpu.bus_id, listed(signs))};
}

std::optional<Warning> throttled(const GpuState& gpu) {
  std::vector<std::string> reasons = throttle_reasons(gpu);
  // Every card that is worked hard reaches its power limit.
  std::erase(reasons, kPowerCap);
  std::erase(reasons, "clock_setting");
  if (reasons.empty()) {
    return std::nullopt;
  }
  return Warning{"gpu_throttled",
                 fmt::format("The GPU at {} slowed its clocks ({}), so its rates are below the "
                             "card's best. Check its cooling and power supply.",
                             gpu.bus_id, join(reasons, ", "))};
}

// The generation is left out, since a link with little traffic steps down by design.
std::optional<Warning> narrow_link(const GpuState& gpu) {
  if (!gpu.pcie_width || gpu.pcie_width >= gpu.max_pcie_width) {
    return std::nullopt;
  }
  return Warning{"pcie_narrow",
                 fmt::format("The GPU at {} has {} of its {} PCIe lanes, which slows its copies. "
                             "Another slot or instance type may give it all.",
                             gpu.bus_id, *gpu.pcie_width, *gpu.max_pcie_width)};
}

std::optional<Warning> short_calls(const Analysis& analysis) {
  const StageCost& stage = analysis.stages[analysis.limits.front().largest_user(analysis.stages)];
  if (!is_on_gpu(stage) || stage.record.emulated || stage.device == 0 || stage.is_host_bound() ||
      stage.device > 0.8 * stage.wall) {
    return std::nullopt;
  }
  return Warning{"gpu_calls_short",
                 fmt::format("{} has the GPU for only {:.0f}% of each call; the rest goes to "
                             "starting it and waiting for it. A framework queues work ahead and "
                             "would be faster. Use a larger batch, or \"repeat\".",
                             stage.record.name, stage.device / stage.wall * 100)};
}

}  // namespace

std::vector<std::string> throttle_reasons(const GpuState& gpu) {
  std::vector<std::string> reasons;
  for (const auto& [bits, name] : kReasons) {
    if ((gpu.throttle_bits.value_or(0) & bits) != 0) {
      reasons.emplace_back(name);
    }
  }
  return reasons;
}

std::uint64_t throttle_bits_of(const std::vector<std::string>& reasons) {
  std::uint64_t all = 0;
  for (const auto& [bits, name] : kReasons) {
    all |= std::ranges::count(reasons, name) > 0 ? bits : 0;
  }
  return all;
}

std::optional<double> gpu_busy_share(const Analysis& analysis) {
  std::optional<double> busiest;
  for (const Limit& limit : analysis.limits) {
    double seconds = 0;
    for (const std::size_t index : limit.stages) {
      const StageCost& stage = analysis.stages[index];
      const double waiting = limit.kind == LimitKind::device ? 0 : stage.host_seconds();
      seconds += is_on_gpu(stage) ? limit.demand(stage) - waiting : 0;
    }
    if (limit.kind != LimitKind::cores && seconds > 0) {
      busiest = std::max(busiest.value_or(0),
                         analysis.bounded().items_per_second * seconds / limit.capacity);
    }
  }
  return std::ranges::all_of(analysis.stages, is_on_gpu) ? std::nullopt : busiest;
}

std::vector<Warning> gpu_warnings(const Analysis& analysis) {
  std::vector<std::optional<Warning>> found{short_calls(analysis)};
  for (const GpuState& gpu : analysis.gpus) {
    found.insert(found.end(), {shared(gpu), throttled(gpu), narrow_link(gpu)});
  }
  std::vector<Warning> warnings;
  for (const std::optional<Warning>& warning : found) {
    if (warning) {
      warnings.push_back(*warning);
    }
  }
  return warnings;
}

}  // namespace funnel
