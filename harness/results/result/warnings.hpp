#pragma once

#include <vector>

#include "results/result/result.hpp"

namespace funnel {

// Warnings that follow from the rest of a result.
inline constexpr const char* kItemsSkipped = "items_skipped";
inline constexpr const char* kSpeedDrifted = "speed_drifted";
// One that no longer holds once a sweep is resumed.
inline constexpr const char* kBudgetShort = "budget_short";

void warn_once(Result& result, const Warning& warning);

// Those that are no single point's.
std::vector<Warning> run_warnings_of(const Result& result);
// The run's warnings and the points', each kind once.
std::vector<Warning> warnings_of(const Result& result);

}  // namespace funnel
