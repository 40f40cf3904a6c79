#pragma once

#include "core/spec/measurement.hpp"
#include "system/machine/load.hpp"

namespace funnel {

// What else went on since it was made, apart from this process and its descendants.
class LoadMeter {
 public:
  LoadMeter();
  // measured_cpu is what the rounds used, which includes stages' other processes.
  [[nodiscard]] Load read(double measured_cpu = 0) const;

 private:
  LoadCounters start_;
  double wall_;
  double cpu_;
};

}  // namespace funnel
