# funnel_add_model_stage(<stage> <GPU back end> SOURCES ... [LIBRARIES ...])
# The sources are what the stage's two back ends share.
function(funnel_add_model_stage stage gpu_backend)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  add_library(funnel_${stage} STATIC ${arg_SOURCES})
  target_link_libraries(funnel_${stage} PUBLIC funnel_model PRIVATE ${arg_LIBRARIES})
  funnel_add_plugin(${stage} ${gpu_backend}
    SOURCES ${gpu_backend}.cpp LIBRARIES funnel_${stage} funnel_cuda)
  if(OneDnn_FOUND)
    funnel_add_plugin(${stage} onednn SOURCES onednn.cpp LIBRARIES funnel_${stage} funnel_onednn)
  else()
    funnel_leave_out_plugin(${stage}.onednn libdnnl-dev)
  endif()
endfunction()

funnel_add_subdirectories()

get_property(plugins GLOBAL PROPERTY FUNNEL_PLUGINS)
get_property(cuda_modules GLOBAL PROPERTY FUNNEL_CUDA_MODULES)
add_dependencies(funnel ${plugins} ${cuda_modules})
