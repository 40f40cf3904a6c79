#pragma once

#include <cstdint>

namespace funnel {

// The CPU time so far of the processes that descend from this one, living or waited for.
double descendants_cpu_seconds();

// Their memory now, with each page that they share counted once.
std::uint64_t descendants_memory_bytes();

}  // namespace funnel
