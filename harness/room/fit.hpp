// Whether a point fits in the memory that Funnel may use.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "spec/point_spec.hpp"
#include "util/error.hpp"

namespace funnel {

// The part of the available memory that buffers may take.
constexpr std::uint64_t room_for_buffers(std::uint64_t available_bytes) {
  return available_bytes / 10 * 9;
}

// Each gives an error of the kind out_of_memory, with the need, the room and what to lower.

// From the plan alone.
std::optional<Error> planned_misfit(const PointSpec& point);
// In the process that runs the point, once its threads have started. See memory_need.
std::optional<Error> probed_misfit(const PointSpec& point,
                                   std::span<const std::uint64_t> seen_bytes);

}  // namespace funnel
