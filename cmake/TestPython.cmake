# Sets FUNNEL_TEST_PYTHON.
# Debian's packages are for the system's interpreter, which may not be first on the PATH.
function(has_pytest result python)
  execute_process(COMMAND "${python}" -c "import jsonschema, pytest, scipy, PIL"
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

foreach(candidate /usr/bin/python3 python3)
  set(usable TRUE)
  has_pytest(usable ${candidate})
  if(usable)
    set(FUNNEL_TEST_PYTHON ${candidate})
    break()
  endif()
endforeach()
if(NOT FUNNEL_TEST_PYTHON)
  message(FATAL_ERROR
    "The tests need python3-jsonschema, python3-pytest, python3-scipy and python3-pil")
endif()
