funnel_add_library(probe COLD funnel_spec)
