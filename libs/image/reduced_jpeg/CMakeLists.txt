if(TARGET funnel_codecs)
  funnel_add_library(reduced_jpeg funnel_codecs funnel_resize)
  target_link_libraries(funnel_reduced_jpeg PRIVATE funnel_kernel_options)
endif()
