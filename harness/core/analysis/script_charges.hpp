// What each sampled stack costs the job.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/analysis/script.hpp"

namespace funnel {

// It points into the profile.
struct Charge {
  const SampledStack* stack = nullptr;
  SampledTime time;
  // As in CostlyFunction.
  double cost = 0;
  double share = 0;
  // The loader, the step or the pauses, and its share of that.
  std::size_t stage = 1;
  double stage_share = 0;
  // Whether the job's leading thread waits for it, and is not itself in it.
  bool is_waited_for = false;
  bool in_child = false;
};
using Charges = std::vector<Charge>;

// Follows the loop's thread, or with a null loop the busiest processes' main threads. Where that
// waits for a worker, a thread or a child, the time is charged to what those are doing.
Charges charges_by_time(const ScriptProfile& profile, const Loop* loop);

// For full cores, where a function costs its CPU time wherever it runs. Empty if the samples
// account for too little of that.
Charges charges_by_cpu(const ScriptProfile& profile, std::span<const Loop> loops, double cores);

using ChargeFilter = std::function<bool(const Charge&)>;

double cost_of(const Charges& charges, const ChargeFilter& is_wanted);
// The costliest first.
std::vector<CostlyFunction> functions_of(const Charges& charges,
                                         const ChargeFilter& is_wanted = {});

}  // namespace funnel
