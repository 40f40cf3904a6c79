funnel_add_library(advice COLD funnel_sweep)
