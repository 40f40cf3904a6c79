// Where more load on a server only adds delay.
#pragma once

#include <cstddef>
#include <vector>

#include "results/result/result.hpp"

namespace funnel {

// Whether a measured point ends in a server.
bool loads_server(const Result& result);

// For each workload, the lightest load that gets close to the highest rate. Of schedules, it is the
// fastest that was kept. Loads under which requests failed come last.
std::vector<std::size_t> knees_of(const Result& result);

// The measured points that differ from this one only in their load, the lightest first.
std::vector<std::size_t> load_curve(const Result& result, std::size_t point);

// The first point of each such curve in this point's workload.
std::vector<std::size_t> curves_of(const Result& result, std::size_t point);

// Without the requests in flight and their rate.
Params without_load(Params params);

}  // namespace funnel
