#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "base/process_files.hpp"

namespace funnel {

using ListedProcess = std::pair<int, ProcessStat>;

// Each comes before its children. Those that are left out take their own descendants with them.
std::vector<ListedProcess> descendants(const std::set<int>& left_out = {});

// The CPU time so far of the processes that descend from this one, living or waited for.
double descendants_cpu_seconds();

// Their memory now, with each page that they share counted once.
std::uint64_t descendants_memory_bytes();

}  // namespace funnel
