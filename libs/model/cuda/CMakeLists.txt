funnel_add_library(cuda funnel_model)

if(FUNNEL_HAVE_CUDA)
  add_subdirectory(modules)
else()
  funnel_leave_out_plugin("GPU support" "the CUDA toolkit, 12 or later, and cuDNN 9")
endif()
