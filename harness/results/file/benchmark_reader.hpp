#pragma once

#include "results/file/field.hpp"
#include "results/result/result.hpp"

namespace funnel {

// From a plain Google Benchmark file. Each benchmark becomes a point with only a rate.
Result read_plain_benchmarks(const Field& root);

}  // namespace funnel
