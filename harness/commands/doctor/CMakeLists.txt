funnel_add_library(doctor COLD funnel_process)
