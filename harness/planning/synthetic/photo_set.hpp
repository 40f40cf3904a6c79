// A set of photos on disk: numbered JPEGs, and a hidden list of their sizes.
#pragma once

#include <filesystem>
#include <functional>

#include "planning/synthetic/photos.hpp"

namespace funnel::synthetic {

// Fills an empty folder, and syncs it: a page that is not yet on the disk cannot be read cold.
void write_set(const std::filesystem::path& folder, const SyntheticSpec& spec, int threads,
               const std::function<void(int done)>& progress);

// Whether the folder holds every photo at its full size, and no others.
bool is_intact(const std::filesystem::path& folder, const SyntheticSpec& spec);

}  // namespace funnel::synthetic
