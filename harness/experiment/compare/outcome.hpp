// What funnel compare has to show, and its two forms.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/terminal.hpp"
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

std::string outcome_json(const Outcome& outcome);
std::string outcome_text(const Outcome& outcome, const Style& style);
// The warnings alone, with which that text starts.
std::string caveats_text(const Outcome& outcome, const Style& style);
std::string gate_text(const Gate& gate, const Style& style);

}  // namespace funnel
