add_library(funnel_onnx STATIC runtime.cpp session.cpp inputs.cpp placement.cpp stage.cpp)
target_link_libraries(funnel_onnx PUBLIC funnel_base funnel_cuda)

funnel_add_plugin(onnx cpu SOURCES cpu.cpp LIBRARIES funnel_onnx)
funnel_add_plugin(onnx cuda SOURCES cuda.cpp LIBRARIES funnel_onnx)
