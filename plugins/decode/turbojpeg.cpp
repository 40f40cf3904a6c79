#include <cstdint>
#include <span>

#include "funnel/plugin.hpp"
#include "image/codecs/codecs.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/formats/upright_output.hpp"

namespace funnel::image {
namespace {

class TurboJpegDecode {
 public:
  static Declaration declare() {
    return {.stage = "decode",
            .backend = "turbojpeg",
            .help = "Decodes JPEG with libjpeg-turbo, and PNG, WebP, BMP and TIFF, without OpenCV",
            .priority = 10,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_IMAGE,
            .params = {DecodePlanner::scaled_param()}};
  }

  static void configure(const Setup& /*setup*/, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = image_format(kVaries, kVaries);
  }

  explicit TurboJpegDecode(const Setup& setup) : planner_(setup) {
    setup.fact(FUNNEL_FACT_LIBRARY, jpeg_library_version());
    setup.fact(FUNNEL_FACT_DESCRIPTION, "libjpeg-turbo decoder");
  }

  void process(const Call& call) {
    const Bytes file = call.input().bytes();
    const DecodePlan plan = planner_.plan(file);
    output_.write(call, plan,
                  [&](std::span<std::uint8_t> rgb) { decoder_.decode(file, plan, rgb); });
  }

 private:
  DecodePlanner planner_;
  UprightOutput output_;
  Decoder decoder_;
};

}  // namespace
}  // namespace funnel::image

FUNNEL_PLUGIN(funnel::image::TurboJpegDecode)
