# What `cmake --install` lays out. The programs find the rest from their own place, so the folders
# have fixed names and the tree can be moved.

# funnel_install(<folder> <component> <targets>...)
# Not install(TARGETS), which adds an empty entry, meaning the working directory, to the library
# search path of the files in the build folder.
function(funnel_install folder component)
  foreach(target IN LISTS ARGN)
    install(PROGRAMS "$<TARGET_FILE:${target}>" DESTINATION "${folder}" COMPONENT ${component})
  endforeach()
endfunction()

get_property(plugins GLOBAL PROPERTY FUNNEL_PLUGINS)
get_property(cuda_modules GLOBAL PROPERTY FUNNEL_CUDA_MODULES)
get_property(shared_files GLOBAL PROPERTY FUNNEL_SHARED_FILES)

funnel_install(bin funnel funnel funnel-gpu-check)
funnel_install(lib/funnel funnel ${plugins})
funnel_install(lib/funnel/python funnel decode_crop)
if(TARGET funnel-prepare)
  funnel_install(lib/funnel funnel funnel-prepare)
endif()
if(TARGET funnel-protect)
  funnel_install(lib/funnel funnel funnel-protect)
  funnel_install(lib/funnel/protect funnel preload)
endif()
if(TARGET funnel-mpi)
  funnel_install(lib/funnel/mpi funnel funnel-mpi)
endif()
install(DIRECTORY configs schemas DESTINATION share/funnel COMPONENT funnel)
install(FILES README.md CHANGELOG.md ${shared_files} DESTINATION share/funnel COMPONENT funnel)
install(DIRECTORY docs DESTINATION share/funnel COMPONENT funnel)

# A target and a component of their own, so that another build can add another CUDA version's.
if(cuda_modules)
  funnel_install(lib/funnel/cuda${CUDAToolkit_VERSION_MAJOR} cuda_modules ${cuda_modules})
  add_custom_target(cuda_modules DEPENDS ${cuda_modules})
endif()

# scripts/archive refuses a build that lacks a plugin.
get_property(left_out GLOBAL PROPERTY FUNNEL_PLUGINS_LEFT_OUT)
list(JOIN left_out "\n" left_out)
file(WRITE "${PROJECT_BINARY_DIR}/plugins-left-out.txt" "${left_out}")
