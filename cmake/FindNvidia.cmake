# Finds the CUDA runtime, cuBLAS and cuDNN. The one kernel is compiled by NVRTC, not by nvcc.
# Sets FUNNEL_HAVE_CUDA, and makes Nvidia::cudnn beside CMake's own CUDA:: targets. It also makes
# Nvidia::nvjpeg and Nvidia::nvrtc if both are in the toolkit, or in the folder FUNNEL_CUDA_EXTRAS.
set(FUNNEL_WITH_CUDA AUTO CACHE STRING "Build the GPU back ends: AUTO, ON or OFF")

set(FUNNEL_HAVE_CUDA FALSE)
if(FUNNEL_WITH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
    # A wrapper of nvcc on PATH makes CMake take the runtime from the wrapper's prefix, which may
    # hold links to only a part of the toolkit.
    find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9
      HINTS "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/.." PATH_SUFFIXES lib64 lib)
  endif()
  if(TARGET CUDA::cublasLt AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
    set(FUNNEL_HAVE_CUDA TRUE)
    add_library(Nvidia::cudnn UNKNOWN IMPORTED)
    set_target_properties(Nvidia::cudnn PROPERTIES
      IMPORTED_LOCATION "${CUDNN_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${CUDNN_INCLUDE_DIR}"
      INTERFACE_LINK_LIBRARIES CUDA::cudart)
  elseif(NOT FUNNEL_WITH_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "FUNNEL_WITH_CUDA needs CUDA 12 or later with cuBLAS, and cuDNN 9. Found: "
      "CUDA '${CUDAToolkit_VERSION}', cuBLAS '${CUDA_cublasLt_LIBRARY}', cuDNN '${CUDNN_LIBRARY}' "
      "with headers in '${CUDNN_INCLUDE_DIR}'. "
      "Set CUDAToolkit_ROOT, and CMAKE_PREFIX_PATH if cuDNN is elsewhere.")
  endif()
endif()

if(FUNNEL_HAVE_CUDA)
  set(places "${CUDAToolkit_BIN_DIR}/.." ${FUNNEL_CUDA_EXTRAS})
  foreach(name nvrtc nvjpeg)
    find_path(CUDA_EXTRA_${name}_INCLUDE_DIR ${name}.h
      HINTS ${CUDAToolkit_INCLUDE_DIRS} ${places} PATH_SUFFIXES include)
    find_library(CUDA_EXTRA_${name}_LIBRARY lib${name}.so.${CUDAToolkit_VERSION_MAJOR}
      HINTS "${CUDAToolkit_LIBRARY_DIR}" ${places} PATH_SUFFIXES lib64 lib)
    if(NOT CUDA_EXTRA_${name}_INCLUDE_DIR OR NOT CUDA_EXTRA_${name}_LIBRARY)
      break()
    endif()
    add_library(Nvidia::${name} SHARED IMPORTED)
    set_target_properties(Nvidia::${name} PROPERTIES
      IMPORTED_LOCATION "${CUDA_EXTRA_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${CUDA_EXTRA_${name}_INCLUDE_DIR}")
  endforeach()
endif()
set(Nvidia_FOUND ${FUNNEL_HAVE_CUDA})
