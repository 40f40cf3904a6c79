funnel_add_library(advise COLD funnel_run)
