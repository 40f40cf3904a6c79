// What a report or a comparison is about: one side's files, as if they were one run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "experiment/compare/side.hpp"
#include "views/document/document.hpp"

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
  // Of a measured point. Nothing without a price.
  [[nodiscard]] KeyFigures costs(std::size_t index) const;
  [[nodiscard]] std::size_t failed_points() const;
  [[nodiscard]] bool emulated() const;
  // "img/s"; for plain benchmarks, "iterations/s".
  [[nodiscard]] std::string unit() const;
};

}  // namespace funnel::reporting
