funnel_add_plugin(normalize native SOURCES native.cpp kernels.cpp LIBRARIES funnel_headers)
# At -O2, GCC leaves these loops scalar.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
