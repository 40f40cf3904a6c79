// The native half of python/funnel_bench/transform. False leaves a file to Pillow.
#include <cstddef>
#include <cstdint>
#include <exception>

#include "image/normalization.hpp"
#include "image/reduced_jpeg/crop_plan.hpp"
#include "image/reduced_jpeg/reduced_jpeg.hpp"

namespace funnel::image {
namespace {

struct Workspace {
  ReducedJpegDecoder decoder;
  Scratch<> decoded;
  BilinearResizer resizer;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

bool funnel_jpeg_size(const std::uint8_t* file, std::size_t bytes, Size* size) try {
  const ImageHeader header = inspect_image({file, bytes});
  *size = {static_cast<int>(header.width), static_cast<int>(header.height)};
  return header.format == Format::kJpeg && !header.progressive;
} catch (const std::exception&) {
  return false;
}

// The box lies within that size.
bool funnel_decode_crop(const std::uint8_t* file, std::size_t bytes, const Box* box, int flipped,
                        const Size* size, std::uint8_t* rgb) try {
  thread_local Workspace work;
  const CropPlan plan(inspect_image({file, bytes}), {*box, flipped != 0}, *size);
  const std::span<std::uint8_t> decoded = work.decoded.take(plan.region_bytes());
  if (!work.decoder.decode({file, bytes}, plan.whole, plan.region, decoded)) {
    return false;
  }
  work.resizer.resize(plan.source(decoded.data(), std::size_t{3} * plan.region.width), *size, rgb);
  return true;
} catch (const std::exception&) {
  return false;
}

void funnel_normalize(const std::uint8_t* rgb, std::size_t pixels, const Normalization* by,
                      float* planes) {
  run_with(best_instructions(), [=] { to_planes(rgb, pixels, *by, planes); });
}
}
#pragma GCC visibility pop

}  // namespace funnel::image
