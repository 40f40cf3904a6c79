funnel_add_test(onnx LIBRARIES funnel_onnx)
