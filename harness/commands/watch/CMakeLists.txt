funnel_add_library(watch COLD funnel_config funnel_gpu)
