#pragma once

#include <filesystem>
#include <string>

#include "base/json_fwd.hpp"

namespace funnel {

// JSON that a program wrote. Bare NaN and Infinity become null, and so do the rows of a Funnel
// result's "benchmarks", which only repeat the rest. Rejects anything else with the file and cause.
Json read_json_file(const std::filesystem::path& file);

// Whether it is a file, and not a pipe, that starts as those do that funnel watch saves.
bool is_watch_file(const std::filesystem::path& file);

// Whether all of it is one JSON object, with a value at a pointer such as "/funnel/version".
bool is_json_with(const std::filesystem::path& file, const std::string& pointer);

}  // namespace funnel
