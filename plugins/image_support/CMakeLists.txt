add_library(funnel_image_support INTERFACE)
target_include_directories(funnel_image_support INTERFACE "${PROJECT_SOURCE_DIR}/plugins")
target_link_libraries(funnel_image_support INTERFACE funnel_api)

add_library(funnel_resizer STATIC
  bilinear_resizer.cpp resize_kernels.cpp resize_kernels_avx2.cpp triangle_filter.cpp)
target_link_libraries(funnel_resizer PUBLIC funnel_image_support)
# At -O2, GCC leaves the loops scalar. Fused multiply-adds would round differently on Arm.
add_library(funnel_kernel_options INTERFACE)
target_compile_options(funnel_kernel_options INTERFACE
  $<$<NOT:$<CONFIG:Debug>>:-O3> -ffp-contract=off)
target_link_libraries(funnel_resizer PRIVATE funnel_kernel_options)

find_package(OpenCVModules QUIET COMPONENTS core imgproc)
if(OpenCVModules_FOUND)
  add_library(funnel_image_support_opencv STATIC resampler.cpp)
  target_link_libraries(funnel_image_support_opencv PUBLIC
    funnel_image_support OpenCVModules::imgproc OpenCVModules::core)
endif()
