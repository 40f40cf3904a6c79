// Tells whether the code and the models that a stage ran are still the same.
#pragma once

#include <filesystem>
#include <string>

#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"

namespace funnel {

// The stage's facts, with the digests of its plugin and of its files. Those are the files that its
// path parameters name, the plugin's own libraries, and any that it gave as a fact "file:PATH".
// Each file is read once in a process, which keeps the code that it has loaded.
Facts with_digests(Facts facts, const StageSpec& stage);

// What differs now from such facts, as "helpers.py has changed", or nothing. A stage may well
// mention the result's file, which is passed over.
std::string change_of_code(const Facts& stored, const StageSpec& stage,
                           const std::filesystem::path& result);

}  // namespace funnel
