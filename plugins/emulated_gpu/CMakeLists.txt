funnel_add_plugin(emulated_gpu sleep SOURCES emulated_gpu.cpp LIBRARIES funnel_headers)
