// Values against a number, with intervals. Series of one sample each make a scatter plot.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "views/document/canvas.hpp"

namespace funnel::reporting {

struct Reading {
  double value = 0;
  std::optional<double> low;
  std::optional<double> high;
};

struct Sample {
  Reading x;
  Reading y;
};

struct Series {
  std::string name;
  std::size_t look = 0;
  // Dashed and hollow, for what was not measured.
  bool predicted = false;
  // In the order of x.
  std::vector<Sample> samples;
};

// A line across the chart. It is left out if it lies far above the samples.
struct Level {
  std::string name;
  double y = 0;
};

struct LineChart {
  std::string x_title;
  std::string y_title;
  // Then y ends at 100 or below.
  bool y_is_percent = false;
  // Otherwise x runs from zero, with round ticks.
  bool ticks_at_samples = false;
  // Beside each one's last sample, where there is room, as well as in the legend.
  bool names_in_plot = false;
  std::vector<Series> series;
  std::optional<Level> level;

  // Gives the height.
  double operator()(Canvas& canvas) const;
};

}  // namespace funnel::reporting
