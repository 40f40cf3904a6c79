#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "funnel/plugin.hpp"
#include "image/crop/random_crop.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/upright_output.hpp"
#include "image/shrink/shrinking_decoder.hpp"

namespace funnel::image {
namespace {

class NativeDecode {
 public:
  static Declaration declare() {
    std::vector<Param> params = CropChooser::params();
    params.insert(params.begin(),
                  {DecodePlanner::scaled_param(),
                   Param::boolean("resize", "false",
                                  "also stretch to image_size x image_size, antialiased")});
    return {
        .stage = "decode",
        .backend = "native",
        .help =
            "As turbojpeg, with Funnel's own quicker decoder for scaled or cropped baseline JPEG",
        .priority = 5,
        .takes = FUNNEL_KIND_BYTES,
        .gives = FUNNEL_KIND_IMAGE,
        .params = params};
  }

  static void configure(const Setup& setup, funnel_traits& /*traits*/, funnel_buffer& output) {
    const std::int64_t side =
        setup.boolean("resize") || CropChooser(setup).is_used() ? setup->image_size : kVaries;
    output = image_format(side, side);
  }

  explicit NativeDecode(const Setup& setup)
      : planner_(setup),
        chooser_(setup),
        resize_(setup.boolean("resize")),
        side_(static_cast<int>(setup->image_size)) {
    setup.fact(FUNNEL_FACT_LIBRARY, jpeg_library_version());
    setup.fact("vector_instructions", name_of(best_instructions()));
    setup.fact(FUNNEL_FACT_DESCRIPTION, "Funnel's decoder");
  }

  void process(const Call& call) {
    const Bytes file = call.input().bytes();
    if (chooser_.is_used()) {
      write_crop(call, file);
      return;
    }
    const DecodePlan plan = planner_.plan(file);
    if (resize_) {
      write_resized(call, plan, decoder_.decode_for_resizing(file, plan));
    } else {
      output_.write(call, plan,
                    [&](std::span<std::uint8_t> rgb) { decoder_.decode(file, plan, rgb); });
    }
  }

 private:
  void write_crop(const Call& call, Bytes file) {
    ImageHeader header = inspect_image(file);
    std::pair sides(static_cast<int>(header.width), static_cast<int>(header.height));
    if (header.orientation >= 5) {
      std::swap(sides.first, sides.second);
    }
    Crop crop = chooser_.choose(sides.first, sides.second, call.seed());
    crop.box = stored_box(header, crop.box);
    if (header.orientation != kUpright && std::exchange(crop.flipped, false)) {
      header.orientation = mirrored_orientation(header.orientation);
    }
    const CropPlan plan(header, crop,
                        planner_.is_scaled() ? std::optional(Size{side_, side_}) : std::nullopt);
    write_resized(call, plan.whole, decoder_.decode_for_resizing(file, plan));
    call.add_part_time("entropy decoding", decoder_.entropy_seconds());
  }

  void write_resized(const Call& call, DecodePlan plan, const ResizeSource& source) {
    plan.width = plan.height = side_;
    output_.write(call, plan, [&](std::span<std::uint8_t> rgb) {
      const auto start = std::chrono::steady_clock::now();
      resizer_.resize(source, {side_, side_}, rgb.data());
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      call.add_part_time("resize", taken.count());
    });
  }

  DecodePlanner planner_;
  CropChooser chooser_;
  bool resize_;
  int side_;
  UprightOutput output_;
  ShrinkingDecoder decoder_;
  BilinearResizer resizer_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeDecode)
