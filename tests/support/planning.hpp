#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "planning/config/defaults.hpp"
#include "planning/plan/plan.hpp"

namespace funnel::test {

// Plans a config named c.json in the folder /configs, for four cores, with the program's and the
// tests' plugins loaded into this process.
Plan plan_of(const std::string& config, const Overrides& overrides = {});
// The same with only the plugins in these folders.
Plan plan_with(const Config& config, const std::vector<std::filesystem::path>& folders);

// The only point of a pipeline, given without its brackets.
PointSpec point_of(const std::string& stages, int threads, int batch_size);

}  // namespace funnel::test
