// What several ranks' measurements of one point add up to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.hpp"

namespace funnel {

// The rounds' windows, with all ranks' items.
std::vector<Round> total_rounds(const Measurement& measurement);
Throughput total_throughput(const Measurement& measurement);

// The rate and the prediction are totals. The stages and the verdict are one rank's: the
// straggler's, or else a typical one's. The limits are that rank's times the number of ranks.
// There is a name and a Hardware for each rank.
Analysis analyse_ranks(const Measurement& measurement, std::span<const Hardware> hardware,
                       std::span<const std::string> names);

}  // namespace funnel
