funnel_add_library(run COLD funnel_server funnel_sweep_views)
target_compile_definitions(funnel_run PUBLIC FUNNEL_VERSION="${PROJECT_VERSION}"
  PRIVATE FUNNEL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
