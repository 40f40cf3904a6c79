// What a report is about: one side's files, as if they were one run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "experiment/compare/side.hpp"

namespace funnel::reporting {

struct Subject {
  explicit Subject(const Side& pooled);

  const Side* side;
  // Its points are the side's, in the same order. Rates and predictions are of all the files, and
  // the stages and limits are of the typical one.
  Result result;
  // Each workload's best point, in the sweep's order. Plain benchmarks have none.
  std::vector<std::size_t> best;
  // Of all the files: every warning, and those that are no single point's.
  std::vector<Warning> warnings;
  std::vector<Warning> run_warnings;

  // For one of the side's own points.
  [[nodiscard]] const PointResult& point(const PooledPoint& pooled) const;
  // The best point of the workload with the lowest rate, or null.
  [[nodiscard]] const PointResult* leading() const;
  [[nodiscard]] std::size_t failed_points() const;
  [[nodiscard]] bool emulated() const;
  // "img/s"; for plain benchmarks, "iterations/s".
  [[nodiscard]] std::string unit() const;
};

}  // namespace funnel::reporting
