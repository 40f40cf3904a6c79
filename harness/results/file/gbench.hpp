// All of Funnel's dealings with Google Benchmark.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "results/result/result.hpp"

namespace funnel {

// The "context" of a Google Benchmark file.
Json benchmark_context();

struct Series {
  std::string name;
  ItemTimes pooled;
  // Two or more add the mean, median, stddev and cv rows.
  std::vector<ItemTimes> rounds;
  bool emulated = false;
};

// The series as an array of rows for "benchmarks".
Json benchmark_rows(std::span<const Series> series);

}  // namespace funnel
