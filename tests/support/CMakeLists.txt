add_library(funnel_test_support STATIC files.cpp)
target_include_directories(funnel_test_support PUBLIC
  "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/harness" "${PROJECT_SOURCE_DIR}/plugins")
target_compile_definitions(funnel_test_support PUBLIC
  FUNNEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  FUNNEL_PLUGIN_DIR="${FUNNEL_PLUGIN_DIR}"
  FUNNEL_TEST_PLUGIN_DIR="${FUNNEL_TEST_PLUGIN_DIR}"
  FUNNEL_SCRATCH_DIR="${PROJECT_BINARY_DIR}/tests/scratch")
target_link_libraries(funnel_test_support PUBLIC funnel_base)

add_library(funnel_stage_fixture STATIC stage_fixture.cpp)
target_link_libraries(funnel_stage_fixture PUBLIC funnel_test_support funnel_plugin_host)

add_library(funnel_test_planning STATIC planning.cpp)
target_link_libraries(funnel_test_planning PUBLIC funnel_test_support funnel_plugin_host funnel_plan)
