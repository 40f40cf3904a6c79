funnel_add_library(script COLD funnel_profile)
