funnel_add_harness_library(FAST
  funnel_analysis funnel_gpu funnel_host funnel_machine funnel_room funnel_synthetic)
# The same code in every type of build.
set_source_files_properties(reference_work.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
