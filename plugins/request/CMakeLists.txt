if(TARGET funnel_remote)
  add_library(funnel_request STATIC bodies.cpp client.cpp headers.cpp json_template.cpp
    model_input.cpp tensor.cpp)
  target_link_libraries(funnel_request PUBLIC funnel_base funnel_model funnel_remote)
  target_include_directories(funnel_request SYSTEM PRIVATE "${NETTLE_INCLUDE_DIR}")
  funnel_add_plugin(request curl SOURCES request.cpp LIBRARIES funnel_request)
else()
  funnel_leave_out_plugin(request.curl "libcurl4-openssl-dev nettle-dev")
endif()
