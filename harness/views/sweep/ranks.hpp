// What a launcher's ranks did together, in sentences and a figure. Each gives nothing for a plain
// run.
#pragma once

#include <string>

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Their number, their hosts and their binding.
std::string launch_text(const Result& result);
// The straggler, and what synchronous training gets.
std::string pace_text(const Analysis& analysis, const Result& result);
// What one rank gives by itself, and where the rest goes.
std::string efficiency_text(const Analysis& analysis);
// Whose figures the funnel shows.
std::string explained_rank_text(const Analysis& analysis, const Result& result);

Figure ranks_figure(const Analysis& analysis, const Result& result);

}  // namespace funnel::reporting
