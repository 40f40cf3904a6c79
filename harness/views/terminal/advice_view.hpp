// Advice in sentences, and for the terminal.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// Each is empty where the advice has nothing to say.
std::string proof_text(const Advice& advice, const std::string& unit);
std::string combination_text(const Advice& advice, const std::string& unit);
std::string estimate_text(const Advice& advice);
std::string costly_items_text(const Advice& advice);
std::string sustained_text(const Advice& advice);
std::string rent_text(const Sizing& sizing, const Analysis& analysis);
// With a heading row.
std::vector<Cells> needs_rows(const Sizing& sizing);
std::string epoch_text(const Sizing& sizing);
std::string cluster_text(const Sizing& sizing);
std::string threads_text(const Advice& advice);

// All of it, for a result that has advice.
std::string advice_view(const Result& result, const Style& style);

}  // namespace funnel
