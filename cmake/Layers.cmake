# Makes every build check the includes against the layers. See CheckLayers.cmake.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  harness/*.[ch]pp harness/*.h libs/*.[ch]pp plugins/*.[ch]pp tools/*.[ch]pp)
set(script "${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake")
add_custom_command(OUTPUT layers-checked
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${script}"
  COMMAND "${CMAKE_COMMAND}" -E touch layers-checked
  DEPENDS "${script}" ${sources} COMMENT "Checking the layers" VERBATIM)
add_custom_target(layers ALL DEPENDS layers-checked)
