#pragma once

#include <string>

#include "experiment/compare/side.hpp"

namespace funnel {

// The stage that accounts for most of the extra time on the slower point's tightest limit, or
// nothing if none accounts for a third of it. `drift` is how much faster the machine itself was for
// the faster point.
std::string cause_of(const PooledPoint& slower, const PooledPoint& faster, double drift);

// The cores or workers that one of its stages has.
double capacity_for(const std::string& stage, const Analysis& analysis, LimitKind kind);

// Whether more cores or workers do more for that stage than its lower time per item.
bool is_down_to_capacity(const std::string& stage, const PooledPoint& slower,
                         const PooledPoint& faster);

// The share of the tightest limit's time that is CPU time.
double cpu_share_of(const PooledPoint& point);

}  // namespace funnel
