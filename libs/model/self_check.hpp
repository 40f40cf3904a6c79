#pragma once

#include <span>
#include <string>

#include "model/runner.hpp"

namespace funnel::model {

// Runs small models of one layer, by the same code that is timed, against the reference. Throws if
// one is wrong; otherwise says how close they were.
std::string self_check(const Bench& bench, std::span<const Model> trials);

}  // namespace funnel::model
