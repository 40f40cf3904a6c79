#pragma once

#include <span>
#include <vector>

#include "core/spec/point_spec.hpp"
#include "planning/plan/entry.hpp"

namespace funnel {

inline constexpr int kDefaultPrefetch = 2;

// Groups connected entries into lanes, and sets each one's workers and inner_threads. threads is
// the sweep's.
std::vector<LaneSpec> assign_lanes(std::span<ResolvedEntry> entries, int threads);

}  // namespace funnel
