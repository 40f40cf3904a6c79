add_library(funnel_resize STATIC
  filter_weights.cpp resize_kernels.cpp resize_kernels_avx2.cpp resize_target.cpp resizer.cpp)
target_link_libraries(funnel_resize PUBLIC funnel_headers PRIVATE funnel_kernel_options)

find_package(OpenCVModules QUIET COMPONENTS core imgproc)
if(OpenCVModules_FOUND)
  add_library(funnel_resize_opencv STATIC resampler.cpp)
  target_link_libraries(funnel_resize_opencv PUBLIC
    funnel_headers OpenCVModules::imgproc OpenCVModules::core)
endif()
