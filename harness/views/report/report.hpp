// Reports on stored results. Pure functions of the files' content.
#pragma once

#include <string>

#include "experiment/compare/outcome.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

Section document_of(const Outcome& outcome);

// That of the workload with the lowest rate. Rejects a side that has none.
Figure lone_funnel(const Side& side);

// A row for each point of each side.
std::string csv_of(const Outcome& outcome);

}  // namespace funnel::reporting
