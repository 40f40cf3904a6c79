funnel_add_library(run COLD funnel_probe funnel_ranks funnel_result_file funnel_terminal_views)
target_compile_definitions(funnel_run PUBLIC FUNNEL_VERSION="${PROJECT_VERSION}"
  PRIVATE FUNNEL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(TARGET funnel_remote)
  target_link_libraries(funnel_run PRIVATE funnel_remote)
  target_compile_definitions(funnel_run PRIVATE FUNNEL_HAS_REMOTE)
endif()
