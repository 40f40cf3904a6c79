#include <webp/decode.h>

#include "image/codecs/codecs.hpp"

namespace funnel::image {

void decode_webp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  int width = 0;
  int height = 0;
  if (WebPGetInfo(file.data(), file.size(), &width, &height) == 0) {
    skip_undecodable(Format::kWebp, "its header is damaged");
  }
  require_planned_size(plan, width, height);
  if (WebPDecodeRGBInto(file.data(), file.size(), rgb.data(), rgb.size(), width * 3) == nullptr) {
    skip_undecodable(Format::kWebp, "its compressed data is damaged");
  }
}

}  // namespace funnel::image
