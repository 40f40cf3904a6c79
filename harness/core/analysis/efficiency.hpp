// What ranks lose by running together, and to what.
#pragma once

#include <optional>
#include <span>

#include "core/analysis/analysis.hpp"

namespace funnel {

inline constexpr const char* kRanksShareGpu = "ranks_share_gpu";

// From the stretches in which one rank ran while the others slept. Nullopt if there were none.
std::optional<Efficiency> find_efficiency(const Measurement& measurement,
                                          std::span<const Analysis> ranks,
                                          std::span<const Hardware> hardware);

}  // namespace funnel
