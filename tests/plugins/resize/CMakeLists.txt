funnel_add_test(resize SOURCES native_test.cpp
  LIBRARIES funnel_stage_fixture funnel_resize DEPENDS resize.native)
if(TARGET resize.opencv)
  target_sources(resize_test PRIVATE resize_test.cpp)
  add_dependencies(resize_test resize.opencv)
endif()
