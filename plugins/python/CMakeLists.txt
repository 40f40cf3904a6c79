file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
funnel_add_plugin(python process SOURCES ${sources} LIBRARIES funnel_base ${CMAKE_DL_LIBS})
