// Finds NVIDIA's libraries where the system's loader does not look.
#pragma once

#include <filesystem>
#include <string>

namespace funnel::cuda {

// dlopen, after loading whichever of its dependencies the loader misses. Throws Unavailable.
void* load_with_dependencies(const std::filesystem::path& file);

// For another library that will ask the loader for it. The loader's own choice comes first, and
// then first_place, which is an environment's packages. Throws Unavailable.
void load_by_name(const std::string& name, const std::filesystem::path& first_place);

}  // namespace funnel::cuda
