funnel_add_test(models SOURCES models_test.cpp LIBRARIES funnel_conv)
if(FUNNEL_HAVE_CUDA)
  funnel_add_test(cudnn SOURCES cudnn_test.cpp LIBRARIES funnel_conv funnel_cudnn_descriptors)
endif()
