add_library(funnel_python STATIC
  code.cpp formats.cpp meter.cpp process.cpp settings.cpp shared_buffer.cpp torch.cpp worker.cpp)
target_link_libraries(funnel_python PUBLIC funnel_base)

funnel_add_plugin(python process SOURCES functions.cpp python.cpp LIBRARIES funnel_python funnel_sampler)
funnel_add_plugin(torch cpu SOURCES torch_cpu.cpp LIBRARIES funnel_python)
funnel_add_plugin(torch cuda SOURCES torch_cuda.cpp LIBRARIES funnel_python funnel_cuda)
