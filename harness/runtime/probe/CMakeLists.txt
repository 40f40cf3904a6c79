funnel_add_library(probe COLD funnel_machine funnel_spec)
