funnel_add_library(model)
funnel_add_subdirectories()
