#pragma once

namespace funnel {

// The child's main: it loads plugins and answers requests, until its supervisor is gone.
int child_main();

}  // namespace funnel
