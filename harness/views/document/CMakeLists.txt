funnel_add_library(document COLD funnel_base)
