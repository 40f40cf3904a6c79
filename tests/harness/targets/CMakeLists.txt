funnel_add_subdirectories()
