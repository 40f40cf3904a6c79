find_package(OpenCVModules QUIET COMPONENTS core imgproc)
if(OpenCVModules_FOUND)
  funnel_add_plugin(augment opencv
    SOURCES opencv.cpp color_jitter.cpp geometry.cpp
    LIBRARIES funnel_resize_opencv funnel_crop)
  # Fused multiply-adds round differently, and would change a seed's choices on some processors.
  target_compile_options(augment.opencv PRIVATE -ffp-contract=off)
else()
  funnel_leave_out_plugin(augment.opencv "libopencv-imgproc-dev")
endif()
