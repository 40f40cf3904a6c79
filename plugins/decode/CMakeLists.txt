find_package(OpenCVModules QUIET COMPONENTS core imgproc imgcodecs)
if(OpenCVModules_FOUND)
  funnel_add_plugin(decode opencv SOURCES opencv.cpp opencv_tiff.cpp
    LIBRARIES funnel_image_formats
      OpenCVModules::imgcodecs OpenCVModules::imgproc OpenCVModules::core)
else()
  funnel_leave_out_plugin(decode.opencv "libopencv-imgcodecs-dev")
endif()

if(TARGET funnel_codecs)
  funnel_add_plugin(decode turbojpeg SOURCES turbojpeg.cpp LIBRARIES funnel_codecs)
  funnel_add_plugin(decode native SOURCES native.cpp LIBRARIES funnel_shrink funnel_crop)
  funnel_add_plugin(decode nvjpeg SOURCES nvjpeg.cpp gpu_batch.cpp gpu_check.cpp
    LIBRARIES funnel_codecs funnel_crop funnel_cuda)
endif()
