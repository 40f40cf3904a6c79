// What a trace shows of the training loop: its thread, its steps and its waits for data.
#pragma once

#include <cstdint>
#include <vector>

#include "core/trace/contexts.hpp"

namespace funnel {

struct TimeSpan {
  double start = 0;
  double end = 0;

  [[nodiscard]] double seconds() const { return end - start; }
};

double covered_seconds(std::vector<TimeSpan> spans);

struct LoopMarks {
  std::uint32_t thread = 0;
  // The start of each, and the end of the last.
  std::vector<double> steps;
  // In order, and with those that overlap joined.
  std::vector<TimeSpan> loader_waits;
  double cpu_collective_seconds = 0;
};

LoopMarks loop_marks(const Trace& trace, Contexts& contexts);

}  // namespace funnel
