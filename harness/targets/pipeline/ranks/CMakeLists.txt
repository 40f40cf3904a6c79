funnel_add_library(ranks COLD funnel_process funnel_result ${CMAKE_DL_LIBS})
add_subdirectory(mpi)
