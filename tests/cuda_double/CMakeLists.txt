add_library(nvml_double SHARED nvml.cpp)
target_compile_options(nvml_double PRIVATE -O0)
target_link_libraries(nvml_double PRIVATE nlohmann_json::nlohmann_json)

# Makes a double look like the driver's library <name>, and export only NVIDIA's symbols.
function(funnel_pose_as target name folder)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX ".so.1" CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/${folder}")
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:--no-undefined")
endfunction()

funnel_pose_as(nvml_double nvidia-ml nvml-double)
funnel_add_test(nvml_double SOURCES nvml_test.cpp DEPENDS nvml_double)
target_compile_definitions(nvml_double_test PRIVATE NVML_DOUBLE="$<TARGET_FILE:nvml_double>")

if(NOT FUNNEL_HAVE_CUDA)
  return()
endif()

add_library(cuda_double SHARED
  call.cpp convolution.cpp cublas.cpp cudart.cpp cudnn.cpp driver.cpp memory.cpp report.cpp
  rnn.cpp rnn_math.cpp streams.cpp)
# Headers only: preloading the double must not load NVIDIA's libraries.
target_include_directories(cuda_double SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} "${CUDNN_INCLUDE_DIR}")
target_compile_options(cuda_double PRIVATE -O2)
if(TARGET Nvidia::nvjpeg)
  find_package(JPEG REQUIRED)
  target_sources(cuda_double PRIVATE kernel.cpp nvjpeg.cpp)
  target_include_directories(cuda_double SYSTEM PRIVATE "${CUDA_EXTRA_nvjpeg_INCLUDE_DIR}")
  target_link_libraries(cuda_double PRIVATE funnel_headers JPEG::JPEG)
endif()
funnel_pose_as(cuda_double cuda cuda-double)

# Linked first, the double hides the real symbols just as it does when preloaded.
funnel_add_test(cuda_double SOURCES library_test.cpp runtime_test.cpp
  LIBRARIES cuda_double CUDA::cublasLt Nvidia::cudnn)
