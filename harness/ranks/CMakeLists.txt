funnel_add_harness_library(funnel_process funnel_result ${CMAKE_DL_LIBS})
