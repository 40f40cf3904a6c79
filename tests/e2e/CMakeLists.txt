file(GLOB files CONFIGURE_DEPENDS "test_*.py")
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME e2e.${name} COMMAND "${FUNNEL_TEST_PYTHON}" -B -m pytest -q -rs --tb=short
    -p no:cacheprovider "${file}" "--basetemp=${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set_tests_properties(e2e.${name} PROPERTIES
    TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "FUNNEL_BUILD_DIR=${PROJECT_BINARY_DIR}")
endforeach()
# It looks for files left in /dev/shm, where PyTorch and Open MPI keep theirs during other tests.
set_tests_properties(e2e.test_python_faults PROPERTIES RUN_SERIAL TRUE)
