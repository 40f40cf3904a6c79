funnel_add_library(checkup COLD funnel_process)
