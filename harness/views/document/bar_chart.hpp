// Named bars from zero, which may be stacked or have an interval.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "views/document/canvas.hpp"

namespace funnel::reporting {

// They differ without colour.
enum class Fill : std::uint8_t { solid, striped, hollow, pale };

struct Bar {
  std::string name;
  std::string value;
  // A line of its own.
  std::string remark;
  bool marked = false;
  std::vector<std::pair<Fill, double>> pieces;
  std::optional<double> low;
  std::optional<double> high;
  // The colour of its solid pieces.
  std::size_t look = 0;
};

struct BarChart {
  std::vector<Bar> bars;
  std::vector<std::pair<Fill, std::string>> legend;

  // Gives the height.
  double operator()(Canvas& canvas) const;
};

}  // namespace funnel::reporting
