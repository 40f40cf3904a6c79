funnel_add_library(ranks COLD funnel_process funnel_result)
add_subdirectory(mpi)
