// The order of funnel advise: the proof, the fixes, their best combination, and the sizing.
#pragma once

#include <optional>

#include "planning/plan/plan.hpp"
#include "results/result/result.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel::advise {

// The best point of the workload with the lowest rate. Nullopt if none was measured.
std::optional<std::size_t> point_to_advise_on(const Result& result);

struct Request {
  std::optional<double> sustained_seconds;
  // What to extrapolate the sizing to.
  int gpus_per_host = 1;
  int hosts = 1;
  bool size_anyway = false;
};

// Fills the result's advice for that point, whose figures it replaces by those of the trials. If
// it throws, the advice holds what was found until then.
void give_advice(Config config, const PlannedPoint& point, std::size_t index,
                 const Request& request, Result& result, Supervisor& supervisor, Catalog& catalog);

}  // namespace funnel::advise
