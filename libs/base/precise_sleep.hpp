#pragma once

#include <sys/prctl.h>

namespace funnel {

// By default Linux may add 50 µs to each of a thread's sleeps.
inline void sleep_precisely_on_this_thread() { prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL); }

}  // namespace funnel
