funnel_add_library(spec COLD funnel_base)
