#pragma once

#include <filesystem>

#include "core/trace/trace.hpp"

namespace funnel {

// What torch.profiler wrote, plain or gzipped. Rejects anything else with the file and the cause.
Trace read_trace(const std::filesystem::path& file);

}  // namespace funnel
