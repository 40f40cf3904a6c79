#include "onnx/placement.hpp"

#include <gmock/gmock.h>

namespace funnel::onnx {
namespace {

TEST(OnnxPlacement, NamesEachNodeThatRanOnTheCpuOnceTheCostliestFirst) {
  const Placement placement = placement_in(R"([
    {"cat": "Session", "name": "model_run", "dur": 900, "args": {}},
    {"cat": "Node", "name": "c_kernel_time", "dur": 500,
     "args": {"op_name": "Conv", "provider": "CUDAExecutionProvider"}},
    {"cat": "Node", "name": "a_kernel_time", "dur": 30,
     "args": {"op_name": "Shape", "provider": "CPUExecutionProvider"}},
    {"cat": "Node", "name": "b_fence_before", "dur": 0, "args": {"op_name": "Unique"}},
    {"cat": "Node", "name": "b_kernel_time", "dur": 20,
     "args": {"op_name": "Unique", "provider": "CPUExecutionProvider"}},
    {"cat": "Node", "name": "b_kernel_time", "dur": 20,
     "args": {"op_name": "Unique", "provider": "CPUExecutionProvider"}}])");
  EXPECT_EQ(placement.nodes, 3);
  EXPECT_THAT(placement.on_cpu, testing::ElementsAre("b (Unique)", "a (Shape)"));
}

}  // namespace
}  // namespace funnel::onnx
