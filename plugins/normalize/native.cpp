#include <cstdint>

#include "funnel/plugin.hpp"
#include "kernels.hpp"

namespace funnel::image {
namespace {

std::uint32_t chosen_layout(const Setup& setup) {
  return setup.text("layout") == "chw" ? FUNNEL_LAYOUT_CHW : FUNNEL_LAYOUT_HWC;
}

funnel_buffer tensor_for(const Input& image, std::uint32_t layout) {
  return layout == FUNNEL_LAYOUT_CHW
             ? tensor_format(FUNNEL_DTYPE_FLOAT32, {3, image.height(), image.width()}, layout)
             : tensor_format(FUNNEL_DTYPE_FLOAT32, {image.height(), image.width(), 3}, layout);
}

class NativeNormalize {
 public:
  static Declaration declare() {
    return {.stage = "normalize",
            .backend = "native",
            .help = "Turns an image into float32 with ImageNet's mean and standard deviation",
            .priority = 20,
            .takes = FUNNEL_KIND_IMAGE,
            .gives = FUNNEL_KIND_TENSOR,
            .params = {
                Param::text("layout", "chw", "channels first (chw) or last (hwc)")
                    .choices({"chw", "hwc"}),
            }};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = tensor_for(setup.input(), chosen_layout(setup));
  }

  explicit NativeNormalize(const Setup& setup) : layout_(chosen_layout(setup)) {}

  void process(const Call& call) const {
    const Input image = call.input();
    const Output tensor = call.output(tensor_for(image, layout_));
    const auto kernel = layout_ == FUNNEL_LAYOUT_CHW ? normalize_to_chw : normalize_to_hwc;
    kernel(image.bytes().data(), image.bytes().size() / 3, tensor.as<float>().data());
  }

 private:
  std::uint32_t layout_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeNormalize)
