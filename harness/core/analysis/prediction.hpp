#pragma once

#include <span>
#include <vector>

#include "core/analysis/costs.hpp"
#include "core/analysis/limits.hpp"

namespace funnel {

// The pipeline's items per second, from its stages' costs alone: the tightest limit, less what
// workers lose by queueing for the CPUs. cpus ignores any quota, which does not make threads queue.
// As many pipelines as `sharers` run on them.
double predict(std::span<const StageCost> costs, std::span<const Limit> limits, int cpus,
               int sharers = 1);

// A loader whose limits are each wider than the model's can still starve it, by queueing. Then the
// loader's tightest limit is lowered to the predicted rate, and comes first.
void blame_loader_if_it_queues(std::vector<Limit>& limits, std::span<const StageCost> costs,
                               double predicted);

}  // namespace funnel
