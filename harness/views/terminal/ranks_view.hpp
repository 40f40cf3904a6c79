// What a launcher's ranks did together, in sentences and a table. Each gives nothing for a plain
// run.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// Their number, their hosts and their binding.
std::string launch_text(const Result& result);
// The straggler, and what synchronous training gets.
std::string pace_text(const Analysis& analysis, const Result& result);
// What one rank gives by itself, and where the rest goes.
std::string efficiency_text(const Analysis& analysis);
// Whose figures the funnel shows.
std::string explained_rank_text(const Analysis& analysis, const Result& result);

// In order. Of very many, the slowest and the fastest.
std::vector<std::size_t> ranks_to_show(const Analysis& analysis, std::size_t most);
std::string ranks_view(const Analysis& analysis, const Result& result, const Style& style);

}  // namespace funnel
