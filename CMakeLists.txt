cmake_minimum_required(VERSION 3.22)
project(Funnel VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Finds the slowest stage of a machine-learning pipeline")

option(FUNNEL_BUILD_TESTS "Build the tests" OFF)
option(FUNNEL_BUILD_BENCHMARKS "Build the programs that benchmarks/ needs" OFF)
option(FUNNEL_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(CompilerSettings)
include(Sanitizers)
include(FunnelTargets)
find_package(Nvidia)

add_subdirectory(harness)
add_subdirectory(plugins)
add_subdirectory(tools)
if(FUNNEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FUNNEL_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

include(Install)
include(PluginKit)
include(DebianPackage)
funnel_print_plugin_summary()
