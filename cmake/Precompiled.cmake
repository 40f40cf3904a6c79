# Precompiled headers, for unity builds. The preset lint has neither, so a missing #include shows.

# funnel_use_precompiled(<target> <harness|tests>)
function(funnel_use_precompiled target kind)
  if(TARGET precompiled_for_${kind})
    target_precompile_headers(${target} REUSE_FROM precompiled_for_${kind})
  endif()
endfunction()

function(funnel_add_precompiled kind)
  add_library(precompiled_for_${kind} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(precompiled_for_${kind} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_compile_definitions(precompiled_for_${kind} PRIVATE
    $<TARGET_PROPERTY:funnel_base,INTERFACE_COMPILE_DEFINITIONS>)
  target_precompile_headers(precompiled_for_${kind} PRIVATE cmake/common_headers.hpp)
endfunction()

if(NOT CMAKE_UNITY_BUILD OR FUNNEL_SANITIZER STREQUAL "fuzzer")
  return()
endif()
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
funnel_add_precompiled(harness)
if(FUNNEL_BUILD_TESTS)
  # Programs too are compiled as libraries are, or they could not share the precompiled headers.
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
  find_package(GTest REQUIRED)
  funnel_add_precompiled(tests)
  target_compile_options(precompiled_for_tests PRIVATE -O0)
  target_link_libraries(precompiled_for_tests PRIVATE GTest::gmock)
  target_precompile_headers(precompiled_for_tests PRIVATE <gmock/gmock.h>)
endif()
