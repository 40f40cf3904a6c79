# The end-to-end tests build these as a user would. Here they get the project's warnings and lint.
set(templates "${PROJECT_SOURCE_DIR}/examples/templates")
add_library(plugin_kit OBJECT "${templates}/cpu/my_stage.cpp"
  "${PROJECT_SOURCE_DIR}/examples/mirror.c" "${PROJECT_SOURCE_DIR}/examples/records.cpp"
  "${PROJECT_SOURCE_DIR}/examples/lines.cpp" "${PROJECT_SOURCE_DIR}/examples/words.cpp"
  "${PROJECT_SOURCE_DIR}/examples/letters.cpp" "${PROJECT_SOURCE_DIR}/examples/noise.cpp")
set_target_properties(plugin_kit PROPERTIES UNITY_BUILD OFF)
target_compile_options(plugin_kit PRIVATE -O0)
target_link_libraries(plugin_kit PRIVATE funnel_api)
if(FUNNEL_HAVE_CUDA)
  target_sources(plugin_kit PRIVATE "${templates}/cuda/my_stage.cpp")
  target_link_libraries(plugin_kit PRIVATE CUDA::cudart)
endif()
