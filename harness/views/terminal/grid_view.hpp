#pragma once

#include <string>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// Every point's rate: a column per batch size, and a row per combination of the other settings.
std::string grid_view(const Result& result, const Style& style);

// A point's settings without those that all the points share.
Params distinguishing(const Params& params, const Result& result);

// Why the best point need not be the fastest.
inline constexpr const char* kBestRule =
    "Rates within 3% count as equal, so the best is the one of those with the fewest threads and "
    "the smallest batch.";

}  // namespace funnel
