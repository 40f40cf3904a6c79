// What a sweep measures: a pipeline of plugins, or the user's own job.
#pragma once

#include <span>
#include <vector>

#include "results/result/result.hpp"
#include "targets/pipeline/process/supervisor.hpp"
#include "targets/pipeline/ranks/messages.hpp"

namespace funnel {

class Target {
 public:
  Target() = default;
  virtual ~Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  // Before the first point.
  virtual void get_ready(Result& result) = 0;
  // Several points only if it can interleave them.
  virtual std::vector<Measurement> measure(std::span<const Assignment> assignments,
                                           const Tick& tick) = 0;
  [[nodiscard]] virtual bool can_interleave() const = 0;
  // Adds what it knows of a point that has just been measured and analysed.
  virtual void describe(std::size_t /*index*/, PointResult& /*point*/) const {}
  // Whether no further point should be tried after this failure.
  [[nodiscard]] virtual bool ends_sweep(const Error& error, bool has_measured) const = 0;
  // The next points get new processes.
  virtual void dismiss() = 0;
};

}  // namespace funnel
