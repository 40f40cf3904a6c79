#include "stage.hpp"

namespace funnel::onnx {
namespace {

class OnnxOnCpu : public Onnx {
 public:
  static Declaration declare() { return declaration("cpu"); }

  explicit OnnxOnCpu(const Setup& setup) : Onnx(setup, std::nullopt, "the CPU") {}
};

}  // namespace
}  // namespace funnel::onnx

FUNNEL_PLUGIN(funnel::onnx::OnnxOnCpu)
