# The python stage looks for its worker beside itself, in the build folder too.
set(worker "${CMAKE_CURRENT_SOURCE_DIR}/funnel_bench/worker")
file(MAKE_DIRECTORY "${FUNNEL_PLUGIN_DIR}/python")
file(CREATE_LINK "${worker}" "${FUNNEL_PLUGIN_DIR}/python/funnel_worker" SYMBOLIC)
install(DIRECTORY "${worker}/" DESTINATION lib/funnel/python/funnel_worker COMPONENT funnel
  PATTERN __pycache__ EXCLUDE)
