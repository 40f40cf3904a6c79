// The answer of funnel advise.
#pragma once

#include <string>

#include "views/sweep/summary.hpp"

namespace funnel::reporting {

// Whether it has advice on a point that was measured.
bool has_advice(const Result& result);
// The verdict, the fixes and the machine to rent; on a page, the evidence too.
Section advice_answer(const Result& result, const Costs& costs = {});

}  // namespace funnel::reporting

namespace funnel {

// What was measured, and the answer. For a result that has advice.
std::string advice_view(const Result& result, const Style& style);

}  // namespace funnel
