#pragma once

#include <optional>
#include <span>
#include <string>

#include "views/document/line_chart.hpp"

namespace funnel::reporting {

struct TimedValue {
  double start = 0;
  double seconds = 0;
  std::optional<double> value;
};

// Neighbours are averaged, so that the marks can be told apart.
Series time_series(const std::string& name, std::span<const TimedValue> values);

}  // namespace funnel::reporting
