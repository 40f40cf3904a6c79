// What a remote source's figures say.
#pragma once

#include <string>

#include "core/analysis/analysis.hpp"
#include "results/result/result.hpp"

namespace funnel::reporting {

// The time to the first byte, and the bytes a second.
std::string network_text(const Analysis& analysis);
// Where the network is the limit: whether by its latency or its bandwidth, and what to do.
std::string network_remedy(const Analysis& analysis, const Result& result);
// Nothing if there was none.
std::string traffic_text(const Traffic& traffic);

}  // namespace funnel::reporting
