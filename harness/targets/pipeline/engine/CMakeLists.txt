funnel_add_library(engine
  funnel_analysis funnel_gpu funnel_plan funnel_plugin_host funnel_synthetic)
# The same code in every type of build.
set_source_files_properties(reference_work.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
