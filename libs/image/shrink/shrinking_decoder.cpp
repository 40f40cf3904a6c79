#include "image/shrink/shrinking_decoder.hpp"

#include <algorithm>
#include <numeric>

namespace funnel::image {

void ShrinkingDecoder::decode(Bytes file, const ImageHeader& header, const Geometry& geometry,
                              bool scaled) {
  if (own_.read(file, geometry, scaled, resizer_)) {
    region_ = own_.region();
    return;
  }
  const DecodePlan plan = plan_reduced(header, 1);
  const std::span<std::uint8_t> rgb = decoded_.take(plan.row_bytes() * plan.height);
  libraries_.decode(file, plan, rgb);
  region_ = RgbRows{rgb.data(), plan.row_bytes()}.from(resizer_.prepare(geometry));
}

DecodePlan ShrinkingDecoder::start_whole(Bytes file, const ImageHeader& header,
                                         std::optional<std::uint64_t> least_side) {
  const std::uint64_t shorter = std::min(header.width, header.height);
  if (!least_side || *least_side >= shorter) {
    return plan_reduced(header, 1);
  }
  const auto resized = [&](std::uint64_t side) {
    return static_cast<int>(side * *least_side / shorter);
  };
  const Geometry later{{0, 0, static_cast<int>(header.width), static_cast<int>(header.height)},
                       {resized(header.width), resized(header.height)}};
  // A last pixel that the picture only partly covers would move all the others in that resize.
  const auto most =
      static_cast<int>(std::gcd(std::gcd(header.width, header.height), kMostReduction));
  if (!own_.read_reduced(file, later, most, resizer_)) {
    return plan_reduced(header, 1);
  }
  const DecodePlan plan = plan_reduced(header, own_.reduction());
  return survives_plain_resize({plan.width, plan.height}, later.size) ? plan
                                                                      : plan_reduced(header, 1);
}

// The other stage does not know that the pixels stand for blocks of waves, and so may alias them.
bool ShrinkingDecoder::survives_plain_resize(Size reduced, Size size) {
  constexpr std::uint64_t kMostMeanSquare = 3;
  const std::size_t bytes = size.rgb_bytes();
  const std::span<std::uint8_t> both = decoded_.take(2 * bytes);
  const RgbRows rows = own_.region();
  resizer_.resize(rows, ResizeTarget::packed(both.data(), size.width));
  plain_resizer_.resize(
      rows, {.box = {0, 0, reduced.width, reduced.height}, .size = size, .down_first = true},
      ResizeTarget::packed(&both[bytes], size.width));
  std::uint64_t squares = 0;
  for (std::size_t index = 0; index < bytes; ++index) {
    const int difference = both[index] - both[bytes + index];
    squares += static_cast<unsigned>(difference * difference);
  }
  return squares <= kMostMeanSquare * bytes;
}

void ShrinkingDecoder::write_whole(Bytes file, const DecodePlan& plan,
                                   std::span<std::uint8_t> rgb) {
  if (plan.reduction > 1) {
    own_.write_whole({plan.width, plan.height}, rgb);
  } else {
    libraries_.decode(file, plan, rgb);
  }
}

}  // namespace funnel::image
