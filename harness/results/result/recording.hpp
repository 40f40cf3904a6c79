#pragma once

#include <cstddef>
#include <span>

#include "results/result/result.hpp"

namespace funnel {

// Fills a point from its runs so far, and adds what the last one shows about the dataset. The first
// `stored_runs` that the point has already come before them.
void record(Result& result, std::size_t point, std::span<const Measurement> runs,
            std::size_t stored_runs = 0);

}  // namespace funnel
