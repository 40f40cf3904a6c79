#include "image/reduced_jpeg/shrinking_decoder.hpp"

namespace funnel::image {

void ShrinkingDecoder::decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  if (!reduced_jpeg_.decode(file, plan, rgb)) {
    libraries_.decode(file, plan, rgb);
  }
}

ResizeSource ShrinkingDecoder::decode_for_resizing(Bytes file, const DecodePlan& plan) {
  const std::span<std::uint8_t> rgb = decoded_.take(plan.row_bytes() * plan.height);
  decode(file, plan, rgb);
  return {.rgb = rgb.data(),
          .size = {plan.width, plan.height},
          .covered_width = plan.covered_width,
          .covered_height = plan.covered_height};
}

}  // namespace funnel::image
