// Notices that the process was stopped, by a signal or by freezing its container.
#pragma once

#include <cstdint>

namespace funnel {

// Call before any other thread is started. Without it, nothing is noticed.
void watch_for_suspensions();

// It changes whenever the process has been stopped.
std::uint64_t suspension_count();

}  // namespace funnel
