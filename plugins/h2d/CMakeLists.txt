funnel_add_plugin(h2d cuda SOURCES cuda.cpp LIBRARIES funnel_cuda)
