// The checks of --resume.
#pragma once

#include <filesystem>
#include <optional>

#include "experiment/sweep/target.hpp"
#include "planning/plan/plan.hpp"

namespace funnel {

// The sweep in the file, or nullopt if there is none yet. It rejects one that `planned` cannot
// continue, for which it runs one of its points for a moment.
std::optional<Result> resumable_result(const std::filesystem::path& file, const Plan& plan,
                                       const Result& planned, Target& target);

}  // namespace funnel
