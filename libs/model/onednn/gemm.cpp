#include "model/onednn/primitive_factory.hpp"

namespace funnel::onednn {

namespace {

using namespace model;

Pass product(const PrimitiveFactory& factory, const Desc& left, const Desc& right,
             const Desc& result) {
  return factory.pass<dnnl::matmul>(factory.forward<dnnl::matmul>(left, right, result));
}

class Gemm : public Layer {
 public:
  Gemm(const PrimitiveFactory& factory, const GemmShape& gemm, Weights weights,
       const Operands& operands)
      : factory_(&factory), plain_(floats({gemm.k, gemm.n}, Tag::ab)) {
    const Desc x = floats({gemm.m, gemm.k}, Tag::ab);
    const Desc y = floats({gemm.m, gemm.n}, Tag::ab);
    const bool training = operands.dy != nullptr;
    // Only weights that never change can be packed ahead of time.
    forward_ = product(factory, x, training ? plain_ : floats({gemm.k, gemm.n}, Tag::any), y);
    w_ = factory.arranged(weights, plain_, forward_.layout(DNNL_ARG_WEIGHTS));
    forward_.with(DNNL_ARG_WEIGHTS, w_.get());
    if (training) {
      dw_ = factory.zeros(plain_.get_size());
      to_weights_ = product(factory, floats({gemm.k, gemm.m}, Tag::ba), y, plain_);
      to_weights_.with(DNNL_ARG_DST, dw_.get());
      to_input_ = product(factory, y, floats({gemm.n, gemm.k}, Tag::ba), x);
      to_input_.with(DNNL_ARG_WEIGHTS, w_.get());
    }
  }

  void run(const Operands& operands) override {
    forward_.with(DNNL_ARG_SRC, operands.x).with(DNNL_ARG_DST, operands.y).run();
    if (operands.dx != nullptr) {
      to_input_.with(DNNL_ARG_SRC, operands.dy).with(DNNL_ARG_DST, operands.dx).run();
    }
    if (to_weights_) {
      to_weights_.with(DNNL_ARG_SRC, operands.x).with(DNNL_ARG_WEIGHTS, operands.dy).run();
    }
  }

  std::vector<float> weight_gradients() override {
    return factory_->plainly(dw_.get(), plain_, plain_);
  }
  [[nodiscard]] std::vector<std::string> algorithms() const override {
    return algorithms_of({&forward_, &to_input_, &to_weights_});
  }

 private:
  const PrimitiveFactory* factory_;
  Desc plain_;
  Memory w_;
  Memory dw_;
  Pass forward_;
  Pass to_input_;
  Pass to_weights_;
};

}  // namespace

std::unique_ptr<Layer> layer_of(const PrimitiveFactory& factory, const GemmShape& shape,
                                Weights weights, const Operands& operands) {
  return std::make_unique<Gemm>(factory, shape, weights, operands);
}

}  // namespace funnel::onednn
