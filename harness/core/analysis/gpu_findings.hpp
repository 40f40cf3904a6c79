// What a point's GPUs show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.hpp"

namespace funnel {

// "power_cap", "thermal" and so on. Being idle is no reason.
std::vector<std::string> throttle_reasons(const GpuState& gpu);
std::uint64_t throttle_bits_of(const std::vector<std::string>& reasons);

// The share of the time in which the busiest GPU's stages are running, if the pipeline has such
// stages and others that feed them.
std::optional<double> gpu_busy_share(const Analysis& analysis);

std::vector<Warning> gpu_warnings(const Analysis& analysis);

}  // namespace funnel
