#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "core/analysis/analysis.hpp"

namespace funnel {

// "2 cores", "emulated GPU".
std::string limit_label(const Limit& limit, const Analysis& analysis);

// A limit is no lower than a rate that was reached, whatever its stages took alone.
double rate_to_show(const Limit& limit, const Analysis& analysis);

// Limits far wider than the neck are left out, unless they are a stage's only appearance or a GPU.
std::vector<const Limit*> limits_to_show(const Analysis& analysis);

// Each limit as wide as its throughput, the tightest first, with the stages that share it.
std::string funnel_view(const Analysis& analysis, const Style& style);

// The named parts of the slowest stage. Empty if it has none.
std::string parts_view(const Analysis& analysis, const Style& style);

}  // namespace funnel
