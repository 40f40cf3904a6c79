// Checks a measured rate against the time that its items took. The rate times the CPU time per item
// cannot exceed the cores. Nor can the rate times a lane's time per item exceed its workers, or the
// rate times a device's time per item exceed one.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/stretch.hpp"

namespace funnel {

// What the rate would need more of than there is, such as "2 cores". The times per item come from
// the whole of the stretches, so they do not depend on where the windows began and ended.
std::optional<std::string> exceeded_capacity(double items_per_second,
                                             std::span<const Stretch> stretches,
                                             const PointSpec& point);

}  // namespace funnel
