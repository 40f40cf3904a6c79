// A sweep's answer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/result/result.hpp"
#include "views/document/document.hpp"

namespace funnel::reporting {

// Further workloads have their rates, but no pictures.
inline constexpr std::size_t kMostWorkloadsDrawn = 12;

// What the measured point with this index costs, where that is known.
using Costs = std::function<KeyFigures(std::size_t)>;

// The answer, then the evidence.
Section sweep_answer(const Result& result, const Costs& costs = {});

// Its parts, for a measured point: the slowest stage and the rate, and the figures behind them.
Section verdict_section(const Result& result, std::size_t index, const Costs& costs);
Section evidence_section(const PointResult& point, const Result& result);
// And those of all the points together.
Section points_overview(const Result& result);

// The failed points, then these warnings. `whose` is as in " in small", or empty.
Section problem_notices(const Result& result, const std::vector<Warning>& warnings,
                        const std::string& whose);

}  // namespace funnel::reporting

namespace funnel {

// What was measured, and the answer. For standard output.
std::string summary(const Result& result, const Style& style);

// The failed points and the warnings. For standard error.
// After a summary, it leaves out what that has said.
std::string problems(const Result& result, const Style& style, bool after_summary = true);

}  // namespace funnel
