// The answer for a pipeline that ends in a server.
#pragma once

#include <string>

#include "views/document/line_chart.hpp"
#include "views/sweep/summary.hpp"

namespace funnel::reporting {

// With any advice.
Section server_answer(const Result& result, const Costs& costs);

// "median 11.8 ms, 99th percentile 31.0 ms".
std::string latency_text(const RequestAnalysis& requests);

// Of this point and those that differ from it only in their load: a latency against the rate.
Series latency_series(const Result& result, std::size_t point, double RequestAnalysis::* latency);

}  // namespace funnel::reporting
