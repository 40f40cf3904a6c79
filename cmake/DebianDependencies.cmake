# Run by CPack on the staged files. Its own scan would also cover the CUDA and MPI modules, and so
# make the package depend on libraries that only some users need.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(tree "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")
file(GLOB binaries "${tree}/bin/*" "${tree}/lib/funnel/*.so" "${tree}/lib/funnel/funnel-*")
file(GLOB modules "${tree}/lib/funnel/cuda*/*.so" "${tree}/lib/funnel/mpi/*.so")

# The builder's folders mean nothing where the package is installed.
foreach(file IN LISTS modules)
  file(RPATH_REMOVE FILE "${file}")
endforeach()

# dpkg-shlibdeps runs only in a source package.
set(source_package "${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps")
file(WRITE "${source_package}/debian/control" "")
execute_process(COMMAND dpkg-shlibdeps -O ${binaries} WORKING_DIRECTORY "${source_package}"
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE complaints)
if(NOT status EQUAL 0 OR NOT output MATCHES "shlibs:Depends=([^\n]+)")
  message(FATAL_ERROR "dpkg-shlibdeps failed (${status}). A .deb needs dpkg-dev, and a build on "
    "the system's own libraries.\n${complaints}")
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
