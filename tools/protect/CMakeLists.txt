# The program that keeps a script from changing the user's files. It knows one processor's registers.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
list(FILTER sources EXCLUDE REGEX "preload")
add_executable(funnel-protect ${sources})
target_link_libraries(funnel-protect PRIVATE funnel_base)
set_target_properties(funnel-protect PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}")

# It is loaded into the user's programs, so it needs nothing but the C library.
add_library(preload MODULE preload.cpp)
target_compile_options(preload PRIVATE -fno-exceptions -fno-sanitize=all)
# Or the headers of glibc before 2.33 would define stat themselves.
target_compile_definitions(preload PRIVATE __NO_INLINE__)
set_target_properties(preload PROPERTIES
  PREFIX "" LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}/protect")

foreach(target funnel-protect preload)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tools")
  target_link_options(${target} PRIVATE "LINKER:--as-needed")
  add_dependencies(funnel ${target})
endforeach()
