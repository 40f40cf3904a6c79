#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/analysis/costs.hpp"
#include "core/analysis/limits.hpp"

namespace funnel {

// Of the named parts of a stage's time.
struct CostliestPart {
  std::string name;
  double share = 0;
  std::vector<std::string> tied_with;
};

struct Bottleneck {
  std::string stage;
  std::string resource;
  std::vector<std::string> tied_with;
  // Unless the stage names fewer than two.
  std::optional<CostliestPart> part;
};

// The largest user of the tightest limit, and the stages that the rounds cannot tell from it.
Bottleneck find_bottleneck(std::span<const Limit> limits, std::span<const StageCost> costs,
                           const std::vector<std::vector<StageCost>>& rounds);

}  // namespace funnel
