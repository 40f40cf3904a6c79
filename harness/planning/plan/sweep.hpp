// The axes of a sweep, and their combinations.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "planning/config/config.hpp"

namespace funnel {

struct SweepAxis {
  Axis given;
  // For NAME.KEY: the entry, and the key within it.
  std::optional<std::size_t> entry;
  std::string key;
};

// Checked, with the three standard axes filled in, the slowest-changing first. Rejects a sweep that
// is too large.
std::vector<SweepAxis> sweep_axes(const Config& config, double usable_cores);

// The range of batch_size, threads or image_size.
ParamSpec standard_axis(const std::string& key);

// For each point, the index of its value on each axis.
std::vector<std::vector<std::size_t>> combinations(const std::vector<SweepAxis>& axes);

}  // namespace funnel
