# The program finds its plugins at this place relative to itself.
set(FUNNEL_PLUGIN_DIR "${PROJECT_BINARY_DIR}/lib/funnel")

add_library(funnel_api INTERFACE)
target_include_directories(funnel_api INTERFACE "${PROJECT_SOURCE_DIR}/harness/include")

# The headers of libs/, for what needs no more of them.
add_library(funnel_headers INTERFACE)
target_include_directories(funnel_headers INTERFACE "${PROJECT_SOURCE_DIR}/libs")
target_link_libraries(funnel_headers INTERFACE funnel_api Threads::Threads)

# funnel_add_plugin(<stage> <backend> SOURCES ... [LIBRARIES ...] [DIRECTORY <dir>])
# Makes the target <stage>.<backend>. Without DIRECTORY it is one of the program's own plugins.
function(funnel_add_plugin stage backend)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "DIRECTORY" "SOURCES;LIBRARIES")
  set(target "${stage}.${backend}")
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY "${FUNNEL_PLUGIN_DIR}")
    set_property(GLOBAL APPEND PROPERTY FUNNEL_PLUGINS "${target}")
  endif()
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE funnel_api ${arg_LIBRARIES})
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map" "LINKER:--as-needed")
  set_target_properties(${target} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
endfunction()

# Records, for the summary, a plugin that cannot be built and the packages that it needs.
function(funnel_leave_out_plugin target packages)
  set_property(GLOBAL APPEND PROPERTY FUNNEL_PLUGINS_LEFT_OUT "${target}: install ${packages}")
endfunction()

function(funnel_print_plugin_summary)
  get_property(built GLOBAL PROPERTY FUNNEL_PLUGINS)
  list(JOIN built ", " built)
  message(STATUS "Plugins: ${built}")
  get_property(left_out GLOBAL PROPERTY FUNNEL_PLUGINS_LEFT_OUT)
  foreach(line IN LISTS left_out)
    message(STATUS "Left out ${line}")
  endforeach()
  # pip hides these lines, so a plugin would go missing without a word.
  if(SKBUILD)
    list(FILTER left_out EXCLUDE REGEX "^GPU ")
    list(TRANSFORM left_out REPLACE ".*: install " "")
    list(REMOVE_DUPLICATES left_out)
    funnel_stop_without("${left_out}")
  endif()
endfunction()

# Adds every folder that has a CMakeLists.txt, here or inside a folder that has none.
function(funnel_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS "*/CMakeLists.txt" "*/*/CMakeLists.txt")
  foreach(list_file IN LISTS lists)
    get_filename_component(folder "${list_file}" DIRECTORY)
    get_filename_component(parent "${folder}" DIRECTORY)
    if(parent STREQUAL CMAKE_CURRENT_SOURCE_DIR OR NOT EXISTS "${parent}/CMakeLists.txt")
      add_subdirectory("${folder}")
    endif()
  endforeach()
endfunction()

# For code that is never timed and that nobody waits for. It builds in two thirds of the time.
function(funnel_mark_cold target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
      AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12.3)
    # -O3 implies it, and these refuse a precompiled header that differs in it.
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-mvzeroupper>)
  endif()
endfunction()

# funnel_add_library(<name> [COLD] <libraries>...): this folder's sources, as funnel_<name>.
function(funnel_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD "" "")
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  add_library(funnel_${name} STATIC ${sources})
  target_link_libraries(funnel_${name} PUBLIC funnel_headers ${arg_UNPARSED_ARGUMENTS})
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(folder MATCHES "^harness/")
    target_include_directories(funnel_${name} PUBLIC "${PROJECT_SOURCE_DIR}/harness")
    funnel_use_precompiled(funnel_${name} harness)
  endif()
  if(arg_COLD)
    funnel_mark_cold(funnel_${name})
  endif()
endfunction()
