// The sides of a comparison, each at its best point of one workload.
#pragma once

#include <span>

#include "experiment/compare/standings.hpp"
#include "views/compare/subject.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// The winners, the rates and the costs.
Section contest_section(const Standings& standings, std::span<const Subject> subjects);
// The funnels, the costs, the threads and the stages, side by side.
Blocks contest_pictures(const Standings& standings, std::span<const Subject> subjects);

}  // namespace funnel::reporting
