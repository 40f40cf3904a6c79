#pragma once

#include <string>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// Every point's rate: a column per batch size, and a row per combination of the other settings.
std::string grid_view(const Result& result, const Style& style);

// A point's settings without those that all the points share.
Params distinguishing(const Params& params, const Result& result);

}  // namespace funnel
