// What funnel compare has to show.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "experiment/compare/comparison.hpp"
#include "experiment/compare/gate.hpp"
#include "experiment/compare/standings.hpp"

namespace funnel {

struct Outcome {
  // The first is the base.
  std::span<const Side> sides;
  std::vector<Comparison> comparisons;
  std::vector<Standings> standings;
  // About pooling, and about work that differs.
  std::vector<Warning> caveats;
  std::optional<Gate> gate;
};

Outcome outcome_of(std::span<const Side> sides, std::optional<double> gate_percent);

}  // namespace funnel
