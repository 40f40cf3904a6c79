funnel_add_library(sampler COLD funnel_base)
