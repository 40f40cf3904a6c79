// The answer of funnel compare.
#pragma once

#include <string>

#include "experiment/compare/outcome.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// What a reader must know first: the caveats, and whether a GPU is emulated.
Section cautions_section(const Outcome& outcome);
// For two sides or more: who wins each workload, and by how much.
Section comparison_answer(const Outcome& outcome);

}  // namespace funnel::reporting

namespace funnel {

std::string outcome_json(const Outcome& outcome);
std::string outcome_text(const Outcome& outcome, const Style& style);
// The warnings alone, with which that text starts.
std::string caveats_text(const Outcome& outcome, const Style& style);
std::string gate_text(const Gate& gate, const Style& style);

}  // namespace funnel
