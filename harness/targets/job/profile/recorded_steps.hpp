// The steps that python/funnel_bench/probe/profiling.py has recorded into a folder.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/spec/script_profile.hpp"

namespace funnel {

// By rank. It never fails: what cannot be read has a reason in place of a trace.
std::map<int, RecordedSteps> recorded_steps_in(const std::filesystem::path& folder);

// Why these give no steps to explain.
std::string no_steps_text(const std::map<int, RecordedSteps>& recorded);

}  // namespace funnel
