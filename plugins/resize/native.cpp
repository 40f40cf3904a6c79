#include <algorithm>
#include <cstddef>

#include "funnel/plugin.hpp"
#include "image/resize/resizer.hpp"
#include "params.hpp"

namespace funnel::image {
namespace {

Box central_square(const Box& whole) {
  const int side = std::min(whole.width, whole.height);
  return {(whole.width - side) / 2, (whole.height - side) / 2, side, side};
}

class NativeResize {
 public:
  static Declaration declare() {
    return {.stage = "resize",
            .backend = "native",
            .help = "Resizes an image to image_size x image_size with Pillow's bilinear filter",
            .priority = 10,
            .takes = FUNNEL_KIND_IMAGE,
            .gives = FUNNEL_KIND_IMAGE,
            .params = resize_params()};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = image_format(setup->image_size, setup->image_size);
  }

  explicit NativeResize(const Setup& setup)
      : side_(static_cast<int>(setup->image_size)),
        crop_(setup.text("fit") == "crop"),
        filter_(setup.boolean("antialias") ? Filter::kBilinear : Filter::kLinear) {
    setup.fact("vector_instructions", name_of(best_instructions()));
  }

  void process(const Call& call) {
    const Input input = call.input();
    const Box whole{0, 0, static_cast<int>(input.width()), static_cast<int>(input.height())};
    if (whole.width == 0 || whole.height == 0) {
      throw Skip("the image has no pixels");
    }
    resizer_.resize(
        {input.bytes().data(), std::size_t{3} * whole.width},
        {.box = crop_ ? central_square(whole) : whole,
         .size = {side_, side_},
         .filter = filter_,
         .down_first = true},
        ResizeTarget::packed(call.output(image_format(side_, side_)).bytes().data(), side_));
  }

 private:
  int side_;
  bool crop_;
  Filter filter_;
  Resizer resizer_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeResize)
