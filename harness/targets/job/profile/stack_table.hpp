#pragma once

#include "core/spec/script_profile.hpp"

namespace funnel {

// The table's size is bounded. When it is full, the lightest stacks lose their detail, and then
// their names, so a function that comes late still gets all of its time.
void add_sample(const SampledStack& stack, const SampledTime& time, StackTimes& table);

// Empties the first.
void move_samples(StackTimes& from, StackTimes& to, const std::string& phase);

}  // namespace funnel
