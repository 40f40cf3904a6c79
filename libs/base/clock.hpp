#pragma once

#include <ctime>

namespace funnel {

inline double read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) * 1e-9);
}

inline double wall_seconds() { return read_clock(CLOCK_MONOTONIC); }
inline double thread_cpu_seconds() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
inline double process_cpu_seconds() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

}  // namespace funnel
