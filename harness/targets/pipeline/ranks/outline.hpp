// Whether two ranks' plans can be measured together.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planning/plan/plan.hpp"

namespace funnel {

struct PointOutline {
  // These two decide what is timed. A point that could not be planned has no stages, and
  // fails when its turn comes.
  std::string axes;
  std::string stages;
  // By NAME.KEY.
  std::map<std::string, std::string> parameters;
};
using Outline = std::vector<PointOutline>;

Outline outline_of(const Plan& plan);

// Rejects another rank's plan that would time other stages, and warns of other parameters.
std::optional<Warning> compare_outlines(const Outline& first, const Outline& other,
                                        const std::string& who);

}  // namespace funnel
