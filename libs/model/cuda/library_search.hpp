// Finds NVIDIA's libraries where the system's loader does not look.
#pragma once

#include <filesystem>

namespace funnel::cuda {

// dlopen, after loading whichever of its dependencies the loader misses. Throws Unavailable.
void* load_with_dependencies(const std::filesystem::path& file);

}  // namespace funnel::cuda
