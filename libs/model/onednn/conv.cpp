#include "model/onednn/primitive_factory.hpp"

namespace funnel::onednn {

namespace {

using namespace model;

// One activation of one pass. oneDNN picks its layout, which on some CPUs is a third faster than
// NHWC, and a network keeps that between its layers. So it is converted only where it is looked at.
class Port {
 public:
  Port() = default;
  Port(const PrimitiveFactory& factory, const Pass& pass, int argument, const Desc& plain,
       bool looked_at)
      : argument_(argument) {
    const Desc chosen = pass.layout(argument);
    if (chosen != plain && (looked_at || chosen.get_size() > plain.get_size())) {
      staged_ = factory.zeros(chosen.get_size());
      reorder_ = is_result() ? factory.reorder(chosen, plain) : factory.reorder(plain, chosen);
    }
  }

  void before(Pass& pass, const void* data) {
    pass.with(argument_, staged_ ? staged_.get() : data);
    if (staged_ && !is_result()) {
      reorder_.with(DNNL_ARG_FROM, data).with(DNNL_ARG_TO, staged_.get()).run();
    }
  }
  void after(const void* data) {
    if (staged_ && is_result()) {
      reorder_.with(DNNL_ARG_FROM, staged_.get()).with(DNNL_ARG_TO, data).run();
    }
  }

 private:
  [[nodiscard]] bool is_result() const {
    return argument_ == DNNL_ARG_DST || argument_ == DNNL_ARG_DIFF_SRC;
  }

  int argument_ = 0;
  Memory staged_;
  Pass reorder_;
};

// A pass with its weights or their gradient, and the activations on the side of x and of y.
struct ConvPass {
  Pass pass;
  Memory weights;
  Port x_side;
  Port y_side;

  void run(const void* x, const void* y) {
    x_side.before(pass, x);
    y_side.before(pass, y);
    pass.run();
    x_side.after(x);
    y_side.after(y);
  }
};

class Convolution : public Layer {
 public:
  Convolution(const PrimitiveFactory& factory, const ConvShape& conv, Weights weights,
              const Operands& operands)
      : factory_(&factory) {
    const Dims x_sizes{conv.batch, conv.channels, conv.input.height, conv.input.width};
    const Dims y_sizes{conv.batch, conv.filters, conv.output().height, conv.output().width};
    Dims w_sizes{conv.filters / conv.groups, conv.channels / conv.groups, conv.kernel.height,
                 conv.kernel.width};
    if (conv.groups > 1) {
      w_sizes.insert(w_sizes.begin(), conv.groups);
    }
    plain_w_ = floats(w_sizes, conv.groups > 1 ? Tag::abdec : Tag::ohwi);
    const Desc x = floats(x_sizes, Tag::any);
    const Desc w = floats(w_sizes, Tag::any);
    const Desc y = floats(y_sizes, Tag::any);
    const Dims stride{conv.stride.height, conv.stride.width};
    const Dims padding{conv.padding.height, conv.padding.width};
    constexpr auto kDirect = dnnl::algorithm::convolution_direct;
    const LookedAt& looked_at = operands.looked_at;

    const auto equip = [&](ConvPass& one, const Pass& pass, int x_side, int w_side, int y_side) {
      one.pass = pass;
      one.weights = factory.arranged(weights, plain_w_, pass.layout(w_side));
      one.pass.with(w_side, one.weights.get());
      one.x_side = {factory, pass, x_side, floats(x_sizes, Tag::nhwc),
                    x_side == DNNL_ARG_SRC ? looked_at.x : looked_at.gradients};
      one.y_side = {factory, pass, y_side, floats(y_sizes, Tag::nhwc),
                    y_side == DNNL_ARG_DST ? looked_at.y : looked_at.gradients};
    };
    const auto described = factory.forward<dnnl::convolution_forward>(
        operands.dy != nullptr ? dnnl::prop_kind::forward_training
                               : dnnl::prop_kind::forward_inference,
        kDirect, x, w, y, stride, padding, padding);
    equip(forward_, factory.pass<dnnl::convolution_forward>(described), DNNL_ARG_SRC,
          DNNL_ARG_WEIGHTS, DNNL_ARG_DST);
    if (operands.dx != nullptr) {
      equip(to_input_,
            factory.backward<dnnl::convolution_backward_data>(described, kDirect, x, w, y, stride,
                                                              padding, padding),
            DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST);
    }
    if (operands.dy != nullptr) {
      equip(to_weights_,
            factory.backward<dnnl::convolution_backward_weights>(described, kDirect, x, w, y,
                                                                 stride, padding, padding),
            DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST);
    }
  }

  void run(const Operands& operands) override {
    forward_.run(operands.x, operands.y);
    if (to_input_.pass) {
      to_input_.run(operands.dx, operands.dy);
    }
    if (to_weights_.pass) {
      to_weights_.run(operands.x, operands.dy);
    }
  }

  std::vector<float> weight_gradients() override {
    return factory_->plainly(to_weights_.weights.get(),
                             to_weights_.pass.layout(DNNL_ARG_DIFF_WEIGHTS), plain_w_);
  }
  [[nodiscard]] std::vector<std::string> algorithms() const override {
    return algorithms_of({&forward_.pass, &to_input_.pass, &to_weights_.pass});
  }

 private:
  const PrimitiveFactory* factory_;
  Desc plain_w_;
  ConvPass forward_;
  ConvPass to_input_;
  ConvPass to_weights_;
};

}  // namespace

std::unique_ptr<Layer> layer_of(const PrimitiveFactory& factory, const ConvShape& shape,
                                Weights weights, const Operands& operands) {
  return std::make_unique<Convolution>(factory, shape, weights, operands);
}

}  // namespace funnel::onednn
