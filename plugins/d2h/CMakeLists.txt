funnel_add_plugin(d2h cuda SOURCES cuda.cpp LIBRARIES funnel_cuda)
