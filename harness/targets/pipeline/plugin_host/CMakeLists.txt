funnel_add_library(plugin_host funnel_spec ${CMAKE_DL_LIBS})
