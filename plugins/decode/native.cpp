#include <chrono>
#include <cstdint>
#include <span>

#include "funnel/plugin.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/upright_output.hpp"
#include "image/reduced_jpeg/shrinking_decoder.hpp"

namespace funnel::image {
namespace {

class NativeDecode {
 public:
  static Declaration declare() {
    return {.stage = "decode",
            .backend = "native",
            .help = "As turbojpeg, with Funnel's own quicker decoder for scaled baseline JPEG",
            .priority = 5,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_IMAGE,
            .params = {DecodePlanner::scaled_param(),
                       Param::boolean("resize", "false",
                                      "also stretch to image_size x image_size, antialiased")}};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    const std::int64_t side = setup.boolean("resize") ? setup->image_size : kVaries;
    output = image_format(side, side);
  }

  explicit NativeDecode(const Setup& setup)
      : planner_(setup),
        resize_(setup.boolean("resize")),
        side_(static_cast<int>(setup->image_size)) {
    setup.fact(FUNNEL_FACT_LIBRARY, jpeg_library_version());
    setup.fact("vector_instructions", name_of(best_instructions()));
    setup.fact(FUNNEL_FACT_DESCRIPTION, "Funnel's decoder");
  }

  void process(const Call& call) {
    const Bytes file = call.input().bytes();
    DecodePlan plan = planner_.plan(file);
    if (!resize_) {
      output_.write(call, plan,
                    [&](std::span<std::uint8_t> rgb) { decoder_.decode(file, plan, rgb); });
      return;
    }
    const ResizeSource source = decoder_.decode_for_resizing(file, plan);
    plan.width = plan.height = side_;
    output_.write(call, plan, [&](std::span<std::uint8_t> rgb) {
      const auto start = std::chrono::steady_clock::now();
      resizer_.resize(source, {side_, side_}, rgb.data());
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      call.add_part_time("resize", taken.count());
    });
  }

 private:
  DecodePlanner planner_;
  bool resize_;
  int side_;
  UprightOutput output_;
  ShrinkingDecoder decoder_;
  BilinearResizer resizer_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeDecode)
