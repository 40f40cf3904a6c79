#pragma once

#include <vector>

#include "core/analysis/analysis.hpp"

namespace funnel {

inline constexpr const char* kPredictionMissed = "prediction_missed";
std::optional<Warning> prediction_missed(const Analysis& analysis);

// Reasons to doubt a point's figures, each with its cause and remedy, and the stages' own warnings.
std::vector<Warning> find_warnings(const Measurement& measurement, const Analysis& analysis,
                                   const Hardware& hardware);

}  // namespace funnel
