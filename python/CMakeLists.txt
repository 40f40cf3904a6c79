# The program and the python stage look for these beside the plugins, in the build folder too.
file(MAKE_DIRECTORY "${FUNNEL_PLUGIN_DIR}/python")
foreach(part worker probe transform)
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}/funnel_bench/${part}")
  file(CREATE_LINK "${folder}" "${FUNNEL_PLUGIN_DIR}/python/funnel_${part}" SYMBOLIC)
  install(DIRECTORY "${folder}/" DESTINATION lib/funnel/python/funnel_${part} COMPONENT funnel
    PATTERN __pycache__ EXCLUDE)
endforeach()
