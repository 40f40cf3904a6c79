if(TARGET funnel_remote)
  funnel_add_test(remote LIBRARIES funnel_remote)
endif()
