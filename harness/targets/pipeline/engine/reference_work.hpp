// A fixed piece of work, whose time shows how fast the machine is at the moment.
#pragma once

namespace funnel {

// Seconds for one piece on the calling thread, without any wait for a core. Stored results are
// compared by this figure, so other work needs another key in the result.
double time_reference_work();

}  // namespace funnel
