funnel_add_plugin(simulate cpu SOURCES simulate.cpp LIBRARIES funnel_headers)
