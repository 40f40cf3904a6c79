# What a plugin's author needs: the headers, the CMake package, the pkg-config file, and the
# templates of `funnel plugin new`. The build folder has them in the same places as an install.
include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/Funnel)
configure_file(cmake/package/FunnelConfig.cmake ${package_dir}/FunnelConfig.cmake COPYONLY)
# The plugin interface only grows.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/${package_dir}/FunnelConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(cmake/package/funnel.pc.in lib/pkgconfig/funnel.pc @ONLY)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/cmake" "${PROJECT_BINARY_DIR}/lib/pkgconfig"
  DESTINATION lib COMPONENT funnel)

# funnel_ship_folder(<folder> <installed path> [<arguments of install>...])
function(funnel_ship_folder folder path)
  get_filename_component(parent "${PROJECT_BINARY_DIR}/${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/${path}" SYMBOLIC)
  install(DIRECTORY "${folder}/" DESTINATION "${path}" COMPONENT funnel ${ARGN})
endfunction()

funnel_ship_folder(harness/include/funnel include/funnel)
funnel_ship_folder(examples/templates share/funnel/templates/plugin)
funnel_ship_folder(examples share/funnel/examples PATTERN templates EXCLUDE)
