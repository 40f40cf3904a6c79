add_library(funnel_decode_common STATIC
  common/decode_plan.cpp common/format_headers.cpp common/image_header.cpp
  common/tiff_directory.cpp common/tiff_tiles.cpp common/upright_output.cpp)
target_link_libraries(funnel_decode_common PUBLIC funnel_image_support)

find_package(OpenCVModules QUIET COMPONENTS core imgproc imgcodecs)
if(OpenCVModules_FOUND)
  funnel_add_plugin(decode opencv SOURCES opencv.cpp opencv_tiff.cpp
    LIBRARIES funnel_decode_common
      OpenCVModules::imgcodecs OpenCVModules::imgproc OpenCVModules::core)
else()
  funnel_leave_out_plugin(decode.opencv "libopencv-imgcodecs-dev")
endif()

set(missing "")
set(libraries JPEG PNG WebP TIFF)
set(packages libjpeg-dev libpng-dev libwebp-dev libtiff-dev)
foreach(library package IN ZIP_LISTS libraries packages)
  find_package(${library} QUIET)
  if(NOT ${library}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
if(JPEG_FOUND)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES JPEG::JPEG)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(LIBJPEG_TURBO_VERSION_NUMBER "stdio.h;jpeglib.h" FUNNEL_JPEG_IS_TURBO)
  if(NOT FUNNEL_JPEG_IS_TURBO)
    list(APPEND missing libjpeg-dev)
    unset(FUNNEL_JPEG_IS_TURBO CACHE)  # look again once it is installed
  endif()
endif()

if(missing)
  list(JOIN missing " " missing)
  funnel_leave_out_plugin(decode.turbojpeg "${missing}")
  funnel_leave_out_plugin(decode.native "${missing}")
else()
  add_library(funnel_decode_codecs STATIC
    turbojpeg/bmp.cpp turbojpeg/bmp_layout.cpp turbojpeg/jpeg.cpp turbojpeg/png.cpp
    turbojpeg/run_length_bmp.cpp turbojpeg/tiff.cpp turbojpeg/unused_jpeg_bytes.cpp
    turbojpeg/webp.cpp)
  target_link_libraries(funnel_decode_codecs PUBLIC
    funnel_decode_common JPEG::JPEG PNG::PNG WebP::webp TIFF::TIFF)
  funnel_add_plugin(decode turbojpeg SOURCES turbojpeg/plugin.cpp turbojpeg/jpeg_simd.cpp
    LIBRARIES funnel_decode_codecs ${CMAKE_DL_LIBS})
  add_library(funnel_decode_native STATIC
    native/baseline_jpeg.cpp native/colour_rows.cpp native/huffman_table.cpp
    native/reduced_idct.cpp native/reduced_jpeg.cpp native/scan_bits.cpp
    native/shrinking_decoder.cpp)
  target_link_libraries(funnel_decode_native
    PUBLIC funnel_decode_codecs funnel_resizer PRIVATE funnel_kernel_options)
  funnel_add_plugin(decode native SOURCES native/plugin.cpp LIBRARIES funnel_decode_native)
  # conda-forge has no stb, and photos are seldom BMP files.
  find_package(Stb QUIET)
  if(Stb_FOUND)
    target_link_libraries(funnel_decode_codecs PRIVATE Stb::headers)
    target_compile_definitions(funnel_decode_codecs PRIVATE FUNNEL_HAVE_STB)
  else()
    funnel_leave_out_plugin("BMP support in decode.turbojpeg" libstb-dev)
  endif()
endif()
