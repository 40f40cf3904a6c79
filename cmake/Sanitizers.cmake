# For Clang, whose sanitizers cope with more address randomisation than those of GCC 12.
set(FUNNEL_SANITIZER "" CACHE STRING "address (which includes UBSan), thread or fuzzer")

# funnel_use_precompiled(<target> <harness|tests>)
# Halves the time of the sanitizers' builds. Other builds go without, so a missing #include shows.
function(funnel_use_precompiled target kind)
  if(TARGET precompiled_for_${kind})
    target_precompile_headers(${target} REUSE_FROM precompiled_for_${kind})
  endif()
endfunction()

if(NOT FUNNEL_SANITIZER)
  return()
elseif(FUNNEL_SANITIZER STREQUAL "address")
  set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-fsanitize-address-outline-instrumentation)  # less code to generate
elseif(FUNNEL_SANITIZER STREQUAL "thread")
  set(flags -fsanitize=thread)
elseif(FUNNEL_SANITIZER STREQUAL "fuzzer")
  set(flags -fsanitize=address,undefined,fuzzer-no-link)
else()
  message(FATAL_ERROR "FUNNEL_SANITIZER is address, thread or fuzzer, not '${FUNNEL_SANITIZER}'.")
endif()

add_compile_options(${flags} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${flags})
# An index past a container's size, but within its capacity, is no fault to ASan.
add_compile_definitions(_GLIBCXX_ASSERTIONS)

if(NOT FUNNEL_SANITIZER STREQUAL "fuzzer")
  # Programs too are compiled as libraries are, or they could not share the precompiled headers.
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(kind harness tests)
    add_library(precompiled_for_${kind} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
    target_link_libraries(precompiled_for_${kind} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(precompiled_for_${kind} PRIVATE cmake/common_headers.hpp)
  endforeach()
  find_package(GTest REQUIRED)
  target_link_libraries(precompiled_for_tests PRIVATE GTest::gmock)
  target_precompile_headers(precompiled_for_tests PRIVATE <gmock/gmock.h>)
endif()
