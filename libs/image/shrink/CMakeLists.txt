if(TARGET funnel_codecs)
  funnel_add_library(shrink funnel_codecs funnel_reduced_jpeg)
endif()
