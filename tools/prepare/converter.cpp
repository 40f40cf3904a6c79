#include "prepare/converter.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "image/formats/upright_output.hpp"
#include "prepare/encoders.hpp"
#include "prepare/masks.hpp"

namespace funnel::prepare {

namespace {

// The longer side is rounded down, as by torchvision's Resize.
image::Size with_shorter_side(const image::ImageHeader& header, std::uint64_t side) {
  const std::uint64_t shorter = std::min(header.width, header.height);
  side = std::min(side, shorter);
  return {static_cast<int>(header.width * side / shorter),
          static_cast<int>(header.height * side / shorter)};
}

Target upright_target(const image::ImageHeader& header, std::uint64_t side) {
  const image::Size size = with_shorter_side(header, side);
  Target target{static_cast<std::uint64_t>(size.width), static_cast<std::uint64_t>(size.height),
                header.orientation};
  if (header.orientation >= 5) {
    std::swap(target.width, target.height);
  }
  return target;
}

}  // namespace

Converter::Converter(const Request& request)
    : size_(request.size), quality_(request.quality), baseline_(request.baseline) {}

Converted Converter::convert(std::string content, bool is_mask) {
  Converted result{std::move(content)};
  const image::Bytes file(reinterpret_cast<const std::uint8_t*>(result.file.data()),
                          result.file.size());
  const image::ImageHeader header = image::inspect_image(file);
  result.resized = size_ > 0 && std::min(header.width, header.height) > size_;
  if (!result.resized && (size_ == 0 || header.orientation == image::kUpright)) {
    result.made_baseline = baseline_ && header.progressive;
    if (result.made_baseline) {
      result.file = as_baseline_jpeg(file);
    }
  } else if (is_mask) {
    result.file = resize_mask(file, header, upright_target(header, size_));
  } else {
    result.made_baseline = header.progressive;
    result.simplified = header.rich;
    result.file = redraw(file, header);
  }
  return result;
}

std::string Converter::redraw(image::Bytes file, const image::ImageHeader& header) {
  image::DecodePlan plan = image::plan_decoding(header, size_);
  const image::ResizeSource decoded = decoder_.decode_for_resizing(file, plan);

  image::Size size = with_shorter_side(header, size_);
  std::span<std::uint8_t> pixels = resized_.take(size.rgb_bytes());
  resizer_.resize(decoded, size, pixels.data());

  if (plan.orientation != image::kUpright) {
    plan.width = size.width;
    plan.height = size.height;
    const std::span<std::uint8_t> turned = turned_.take(pixels.size());
    image::turn_upright(plan, pixels, turned.data());
    pixels = turned;
    if (plan.orientation >= 5) {
      std::swap(size.width, size.height);
    }
  }
  if (header.grey) {
    keep_first_channel(pixels);
  }
  return encode({pixels.data(), size.width, size.height, header.grey ? 1 : 3}, header.format,
                quality_);
}

}  // namespace funnel::prepare
