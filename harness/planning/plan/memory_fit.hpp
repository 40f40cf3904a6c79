// Whether a point fits in the memory that Funnel may use.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "core/spec/point_spec.hpp"

namespace funnel {

// The part of the available memory that buffers may take.
constexpr std::uint64_t buffer_budget(std::uint64_t available_bytes) {
  return available_bytes / 10 * 9;
}

// Each gives an error of the kind out_of_memory, with the memory needed, the memory available and
// what to lower.

// From the plan alone.
std::optional<Error> planned_misfit(const PointSpec& point);
// In the process that runs the point, once its threads have started. See memory_need.
std::optional<Error> probed_misfit(const PointSpec& point,
                                   std::span<const std::uint64_t> seen_bytes);

}  // namespace funnel
