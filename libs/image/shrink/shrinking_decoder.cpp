#include "image/shrink/shrinking_decoder.hpp"

namespace funnel::image {

void ShrinkingDecoder::decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  // At full size libjpeg-turbo has the very pixels that other loaders give.
  if (plan.reduction == 1 ||
      !reduced_jpeg_.decode(file, plan, {0, 0, plan.width, plan.height}, rgb)) {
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

ResizeSource ShrinkingDecoder::decode_for_resizing(Bytes file, const CropPlan& plan) {
  const Box& region = plan.region;
  std::span<std::uint8_t> rgb = decoded_.take(plan.region_bytes());
  if (reduced_jpeg_.decode(file, plan.whole, region, rgb)) {
    return plan.source(rgb.data(), std::size_t{3} * region.width);
  }
  const std::size_t stride = plan.whole.row_bytes();
  rgb = decoded_.take(stride * plan.whole.height);
  libraries_.decode(file, plan.whole, rgb);
  return plan.source(&rgb[region.top * stride + std::size_t{3} * region.left], stride);
}

}  // namespace funnel::image
