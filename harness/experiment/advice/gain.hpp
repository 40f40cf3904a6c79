// What trials' rounds show. Pure functions.
#pragma once

#include <optional>
#include <span>

#include "core/analysis/analysis.hpp"
#include "results/result/advice.hpp"

namespace funnel::advise {

// The two have as many rounds, which were taken in turn.
Gain gain_of(std::span<const Round> base_rounds, const Analysis& base,
             std::span<const Round> rounds, const Analysis& analysis);

// From separate starts of a script, of which the baseline has at least two, unless it was stopped.
Gain gain_between_starts(std::span<const Throughput> base, std::span<const Throughput> changed);

// Of a source that was run alone.
SustainedRead sustained_read_of(std::span<const Round> rounds, const StageCost& source);

}  // namespace funnel::advise
