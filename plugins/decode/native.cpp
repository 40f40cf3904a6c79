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
            "As turbojpeg, with Funnel's own quicker decoder for scaled, cropped or resized JPEG",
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
    const ImageHeader header = inspect_image(file);
    if (chooser_.is_used()) {
      write_crop(call, file, header);
    } else if (resize_) {
      write_resized(call, file, header,
                    {{0, 0, static_cast<int>(header.width), static_cast<int>(header.height)}});
    } else {
      const DecodePlan plan = decoder_.start_whole(
          file, header, planner_.is_scaled() ? std::optional<std::uint64_t>(side_) : std::nullopt);
      output_.write(call, plan,
                    [&](std::span<std::uint8_t> rgb) { decoder_.write_whole(file, plan, rgb); });
    }
  }

 private:
  void write_crop(const Call& call, Bytes file, ImageHeader header) {
    std::pair sides(static_cast<int>(header.width), static_cast<int>(header.height));
    if (header.orientation >= 5) {
      std::swap(sides.first, sides.second);
    }
    Crop crop = chooser_.choose(sides.first, sides.second, call.seed());
    crop.box = stored_box(header, crop.box);
    if (header.orientation != kUpright && std::exchange(crop.flipped, false)) {
      header.orientation = mirrored_orientation(header.orientation);
    }
    write_resized(call, file, header, crop);
    call.add_part_time("entropy decoding", decoder_.take_entropy_seconds());
  }

  void write_resized(const Call& call, Bytes file, const ImageHeader& header, const Crop& crop) {
    DecodePlan plan = plan_reduced(header, 1);
    plan.width = plan.height = side_;
    decoder_.decode(file, header,
                    {.box = crop.box, .size = {side_, side_}, .mirrored = crop.flipped},
                    planner_.is_scaled());
    output_.write(call, plan, [&](std::span<std::uint8_t> rgb) {
      const auto start = std::chrono::steady_clock::now();
      decoder_.resize(ResizeTarget::packed(rgb.data(), side_));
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
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::NativeDecode)
