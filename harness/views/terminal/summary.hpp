#pragma once

#include <string>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

// What was measured, the answer, then the evidence. For standard output.
std::string summary(const Result& result, const Style& style);

// Its first lines, for these measured points, and a point's first line.
std::string setup_lines(const Result& result, const std::vector<std::size_t>& best,
                        const Style& style);
std::string verdict_line(const PointResult& point, const Result& result, const Style& style);

// The failed points and the warnings. For standard error.
// After a summary, it leaves out what that has said.
std::string problems(const Result& result, const Style& style, bool after_summary = true);

}  // namespace funnel
