#pragma once

#include <vector>

#include "results/file/gbench.hpp"
#include "results/result/result.hpp"

namespace funnel {

// The measured points as Google Benchmark series: the pipeline, then each stage alone.
std::vector<Series> series_of(const Result& result);

}  // namespace funnel
