find_package(GTest REQUIRED)
include(GoogleTest)
include(TestPython)

set(FUNNEL_TEST_PLUGIN_DIR "${PROJECT_BINARY_DIR}/tests/test-plugins")

# What scripts/sanitize builds for the tests with these labels.
add_custom_target(sanitized_tests)
add_custom_target(threaded_tests)

# funnel_add_test(<name> [THREADED] [SOURCES ...] [LIBRARIES ...] [DEPENDS ...])
# One test program, <name>_test, by default from all of this folder's *_test.cpp.
# Those of the harness, libs and plugins also run under ASan and UBSan, and if THREADED, under TSan.
function(funnel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg THREADED "" "SOURCES;LIBRARIES;DEPENDS")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS "*_test.cpp")
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  # Tests are not timed, and build in half the time unoptimised.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE
    funnel_test_support GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
  funnel_use_precompiled(${name}_test tests)
  if(arg_DEPENDS)
    add_dependencies(${name}_test ${arg_DEPENDS})
  endif()
  set(label plain)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(folder MATCHES "^tests/(harness|libs|plugins)/")
    add_dependencies(sanitized_tests ${name}_test)
    set(label sanitized)
  endif()
  if(arg_THREADED)
    add_dependencies(threaded_tests ${name}_test)
    string(APPEND label _threaded)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 120 LABELS ${label})
endfunction()

funnel_add_subdirectories()
