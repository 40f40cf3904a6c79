// Turns a config into the points to measure. Every config mistake is found here or earlier.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"
#include "planning/config/config.hpp"
#include "planning/plan/catalog.hpp"

namespace funnel {

struct PlannedPoint {
  // The three axes and every swept key, and those of them that change the job itself.
  Params params;
  Params workload;
  // The same as params, as they were given.
  std::vector<Axis> choices;
  PointSpec spec;
  // Set if a plugin crashed or hung when asked about this point, or it cannot fit in memory.
  std::optional<Error> failure;
};

struct Plan {
  std::vector<PlannedPoint> points;
  // At most one is set, and neither if no stage reads a dataset. Synthetic photos are yet to be
  // made, so the points do not have their path.
  std::optional<std::string> dataset_path;
  std::optional<SyntheticSpec> synthetic;
  // JSON: the config with every default filled in.
  std::string resolved_config;
  std::vector<Warning> warnings;
};

// machine holds the environment's fields that do not come from the config.
Plan make_plan(const Config& config, const Environment& machine, Inspector& inspector,
               Catalog& catalog);

}  // namespace funnel
