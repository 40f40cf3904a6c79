// The parts of the advice. Each is for a result that has some.
#pragma once

#include <string>

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// The gain with the slowest stage made free.
std::string proof_text(const Result& result);
Section fixes_section(const Result& result);
// The machine to rent, an epoch's time and the threads that are enough.
Section sizing_section(const Result& result);
// The machines of a price list, by what the job would cost on them.
Section ranking_section(const Result& result);

// Their number of workers then stands in place of the sweep's threads.
bool more_readers_help(const Advice& advice);

}  // namespace funnel::reporting
