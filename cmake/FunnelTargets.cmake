# The program finds its plugins at this place relative to itself.
set(FUNNEL_PLUGIN_DIR "${PROJECT_BINARY_DIR}/lib/funnel")

add_library(funnel_api INTERFACE)
target_include_directories(funnel_api INTERFACE "${PROJECT_SOURCE_DIR}/harness/include")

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
endfunction()

# Adds every folder here that has a CMakeLists.txt.
function(funnel_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS "*/CMakeLists.txt")
  foreach(list_file IN LISTS lists)
    get_filename_component(folder "${list_file}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# For code whose speed nobody notices, which then builds in two thirds of the time.
function(funnel_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# funnel_add_harness_library([FAST] <libraries>...): this folder's sources, as funnel_<folder>.
# FAST is for code that is timed, or that users wait for.
function(funnel_add_harness_library)
  cmake_parse_arguments(PARSE_ARGV 0 arg FAST "" "")
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  add_library(funnel_${folder} STATIC ${sources})
  target_include_directories(funnel_${folder} PUBLIC "${PROJECT_SOURCE_DIR}/harness")
  target_link_libraries(funnel_${folder} PUBLIC ${arg_UNPARSED_ARGUMENTS})
  funnel_use_precompiled(funnel_${folder} harness)
  if(NOT arg_FAST)
    funnel_optimise_lightly(funnel_${folder})
  endif()
endfunction()
