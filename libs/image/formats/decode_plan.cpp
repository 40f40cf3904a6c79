#include "image/formats/decode_plan.hpp"

#include <algorithm>
#include <string>

namespace funnel::image {
namespace {

int reduced(std::uint64_t side, int reduction) {
  return static_cast<int>((side + reduction - 1) / reduction);
}

// libjpeg-turbo can also scale by 3/8, 5/8, 6/8 and 7/8, but it has no vector code for those: each
// takes longer than the next larger power of two.
int largest_reduction(std::uint64_t shorter_side, std::uint64_t image_size) {
  int reduction = 8;
  while (reduction > 1 &&
         static_cast<std::uint64_t>(reduced(shorter_side, reduction)) < image_size) {
    reduction /= 2;
  }
  return reduction;
}

}  // namespace

Param DecodePlanner::scaled_param() {
  return Param::boolean("scaled", "false",
                        "decode JPEG at a reduced scale that still covers image_size")
      .tuning();
}

DecodePlanner::DecodePlanner(const Setup& setup)
    : scaled_(setup.boolean("scaled")), image_size_(setup->image_size) {}

DecodePlan DecodePlanner::plan(Bytes file) const {
  return plan_decoding(inspect_image(file), scaled_ ? std::optional(image_size_) : std::nullopt);
}

DecodePlan plan_decoding(const ImageHeader& header, std::optional<std::uint64_t> least_side) {
  return plan_reduced(header,
                      least_side && header.format == Format::kJpeg
                          ? largest_reduction(std::min(header.width, header.height), *least_side)
                          : 1);
}

DecodePlan plan_reduced(const ImageHeader& header, int reduction) {
  if (!header.not_rgb.empty()) {
    skip_undecodable(header.format, std::string(header.not_rgb));
  }
  return {.format = header.format,
          .reduction = reduction,
          .width = reduced(header.width, reduction),
          .height = reduced(header.height, reduction),
          .orientation = header.orientation};
}

}  // namespace funnel::image
