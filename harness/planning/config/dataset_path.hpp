// What the harness needs to know of a dataset's path. The source finds out the rest.
#pragma once

#include <filesystem>

#include "planning/config/setting.hpp"

namespace funnel {

// As existing_path, but a glob or a brace range passes too.
std::filesystem::path dataset_location(const Setting& setting,
                                       const std::filesystem::path& config_dir);

// Whether an argument that may be either names a dataset, and not a config. A file that is neither
// counts as a config, so that a broken config gets a config's error.
bool names_dataset(const std::filesystem::path& path);

}  // namespace funnel
