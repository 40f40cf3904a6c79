funnel_add_library(gpu COLD funnel_machine funnel_spec)
