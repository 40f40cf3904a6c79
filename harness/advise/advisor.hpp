// The order of funnel advise: the proof, the fixes, their best combination, and the sizing.
#pragma once

#include <optional>

#include "plan/plan.hpp"
#include "process/supervisor.hpp"
#include "result/result.hpp"

namespace funnel::advise {

// The best point of the workload with the lowest rate. Nullopt if none was measured.
std::optional<std::size_t> point_to_advise_on(const Result& result);

struct Wishes {
  std::optional<double> sustained_seconds;
  // What to extrapolate the sizing to.
  int gpus_per_host = 1;
  int hosts = 1;
};

// Fills the result's advice for that point, whose figures it replaces by those of the trials. If
// it throws, the advice holds what was found until then.
void give_advice(Config config, const PlannedPoint& point, std::size_t index, const Wishes& wishes,
                 Result& result, Supervisor& supervisor, Catalog& catalog);

}  // namespace funnel::advise
