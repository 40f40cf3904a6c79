if(TARGET augment.opencv)
  funnel_add_test(augment LIBRARIES funnel_headers funnel_stage_fixture DEPENDS augment.opencv)
endif()
