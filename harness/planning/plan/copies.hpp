#pragma once

#include <optional>
#include <vector>

#include "planning/plan/entry.hpp"

namespace funnel {

// Of enabled entries, removes the copies that have no device to serve, and gives the others the
// device of the stage that they serve. Says why any were left out.
std::optional<Warning> settle_copies(std::vector<ResolvedEntry>& entries);

}  // namespace funnel
