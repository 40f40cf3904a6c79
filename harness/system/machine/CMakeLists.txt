funnel_add_library(machine COLD funnel_base)
