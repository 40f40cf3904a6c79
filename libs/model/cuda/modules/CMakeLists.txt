# funnel_add_cuda_module(<name> SOURCES ... LIBRARIES ...)
function(funnel_add_cuda_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target cuda_module_${name})
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE funnel_model CUDA::cudart ${arg_LIBRARIES})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${FUNNEL_PLUGIN_DIR}/cuda${CUDAToolkit_VERSION_MAJOR}")
  set_property(GLOBAL APPEND PROPERTY FUNNEL_CUDA_MODULES ${target})
endfunction()

# Apart from the module, so that the tests can show them to the real cuDNN, which needs no GPU.
add_library(funnel_cudnn_descriptors STATIC cudnn_descriptors.cpp)
target_link_libraries(funnel_cudnn_descriptors PUBLIC funnel_model Nvidia::cudnn)

funnel_add_cuda_module(runtime SOURCES runtime.cpp stream.cpp)
funnel_add_cuda_module(cublas SOURCES cublas.cpp LIBRARIES CUDA::cublas CUDA::cublasLt)
funnel_add_cuda_module(cudnn SOURCES cudnn.cpp cudnn_conv.cpp cudnn_rnn.cpp
  LIBRARIES funnel_cudnn_descriptors CUDA::cublasLt)

if(NOT TARGET Nvidia::nvjpeg)
  funnel_leave_out_plugin("GPU decoding" "nvJPEG and NVRTC")
  return()
endif()
add_executable(compile_kernel compile_kernel.cpp)
target_link_libraries(compile_kernel PRIVATE Nvidia::nvrtc)
# NVRTC opens a part of itself by name, from beside it.
target_link_options(compile_kernel PRIVATE LINKER:--disable-new-dtags)
set(kernel "${PROJECT_SOURCE_DIR}/libs/image/crop_kernel.hpp")
add_custom_command(OUTPUT crop_kernel_ptx.cpp DEPENDS compile_kernel "${kernel}"
  COMMAND compile_kernel "${kernel}" funnel_crop_kernel_ptx crop_kernel_ptx.cpp VERBATIM)
funnel_add_cuda_module(nvjpeg SOURCES nvjpeg.cpp "${CMAKE_CURRENT_BINARY_DIR}/crop_kernel_ptx.cpp"
  LIBRARIES Nvidia::nvjpeg)
