// What trials' rounds show. Pure functions.
#pragma once

#include <optional>
#include <span>

#include "core/analysis/analysis.hpp"
#include "results/result/advice.hpp"

namespace funnel::advise {

// The two have as many rounds, which were taken in turn. It is one of that many fixes.
Gain gain_of(std::span<const Round> base_rounds, std::span<const Round> rounds, int fixes);
// With what the stages alone add.
Gain gain_of(std::span<const Round> base_rounds, const Analysis& base,
             std::span<const Round> rounds, const Analysis& analysis);

// Of a source that was run alone.
SustainedRead sustained_read_of(std::span<const Round> rounds, const StageCost& source);

}  // namespace funnel::advise
