funnel_add_library(advise COLD funnel_advice funnel_run)
