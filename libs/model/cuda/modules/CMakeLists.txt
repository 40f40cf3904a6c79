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
