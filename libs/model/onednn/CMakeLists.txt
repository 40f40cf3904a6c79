if(OneDnn_FOUND)
  funnel_add_library(onednn funnel_model)
  target_link_libraries(funnel_onednn PRIVATE OneDnn::dnnl)
endif()
