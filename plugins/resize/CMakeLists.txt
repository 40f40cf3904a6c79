funnel_add_plugin(resize native SOURCES native.cpp LIBRARIES funnel_resize)

find_package(OpenCVModules QUIET COMPONENTS core imgproc)
if(OpenCVModules_FOUND)
  funnel_add_plugin(resize opencv SOURCES opencv.cpp LIBRARIES funnel_resize_opencv)
else()
  funnel_leave_out_plugin(resize.opencv "libopencv-imgproc-dev")
endif()
