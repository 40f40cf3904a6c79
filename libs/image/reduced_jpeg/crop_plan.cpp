#include "image/reduced_jpeg/crop_plan.hpp"

namespace funnel::image {
namespace {

// Rounds down, unlike a whole picture's, whose last pixel may be only partly covered.
int reduction_for(const ImageHeader& header, const Box& box, std::optional<Size> least) {
  if (!least || header.format != Format::kJpeg) {
    return 1;
  }
  int by = 8;
  while (by > 1 && (box.width / by < least->width || box.height / by < least->height)) {
    by /= 2;
  }
  return by;
}

}  // namespace

CropPlan::CropPlan(const ImageHeader& header, const Crop& wanted, std::optional<Size> least_size)
    : crop(wanted), whole(plan_reduced(header, reduction_for(header, wanted.box, least_size))) {
  const Box& box = crop.box;
  const int by = whole.reduction;
  region = {box.left / by, box.top / by, (box.left % by + box.width + by - 1) / by,
            (box.top % by + box.height + by - 1) / by};
}

ResizeSource CropPlan::source(const std::uint8_t* rgb, std::size_t stride) const {
  const double by = whole.reduction;
  return {.rgb = rgb,
          .size = {region.width, region.height},
          .stride = stride,
          .covered_width = crop.box.width / by,
          .covered_height = crop.box.height / by,
          .left = crop.box.left / by - region.left,
          .top = crop.box.top / by - region.top,
          .mirrored = crop.flipped};
}

}  // namespace funnel::image
