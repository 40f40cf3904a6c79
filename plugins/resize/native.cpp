#include <algorithm>
#include <cstddef>

#include "funnel/plugin.hpp"
#include "image/resize/bilinear_resizer.hpp"
#include "params.hpp"

namespace funnel::image {
namespace {

ResizeSource central_square(const ResizeSource& whole) {
  const int side = std::min(whole.size.width, whole.size.height);
  const std::size_t top = (whole.size.height - side) / 2;
  const std::size_t left = (whole.size.width - side) / 2;
  return {whole.rgb + top * whole.stride + left * 3, {side, side}, whole.stride};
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
        resizer_(setup.boolean("antialias")) {
    setup.fact("vector_instructions", name_of(best_instructions()));
  }

  void process(const Call& call) {
    const Input input = call.input();
    const ResizeSource whole{input.bytes().data(),
                             {static_cast<int>(input.width()), static_cast<int>(input.height())}};
    if (whole.size.rgb_bytes() == 0) {
      throw Skip("the image has no pixels");
    }
    resizer_.resize(crop_ ? central_square(whole) : whole, {side_, side_},
                    call.output(image_format(side_, side_)).bytes().data());
  }

 private:
  int side_;
  bool crop_;
  BilinearResizer resizer_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeResize)
