#include "prepare/converter.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "decode/common/upright_output.hpp"
#include "disk_read/file.hpp"
#include "prepare/encoders.hpp"

namespace funnel::prepare {

namespace {

Converted read_unchanged(const fs::path& path) {
  try {
    const disk::File file(path.c_str());
    Converted read{.source = Stamp::of(file.status())};
    read.file.resize(read.source.bytes);
    read.file.resize(file.read(
        {reinterpret_cast<std::uint8_t*>(read.file.data()), read.file.size()}, read.file.size()));
    return read;
  } catch (const std::system_error& error) {
    throw Skip("cannot read it: " + error.code().message());
  }
}

// The longer side is rounded down, as by torchvision's Resize.
image::Size with_shorter_side(const image::ImageHeader& header, std::uint64_t side) {
  const std::uint64_t shorter = std::min(header.width, header.height);
  side = std::min(side, shorter);
  return {static_cast<int>(header.width * side / shorter),
          static_cast<int>(header.height * side / shorter)};
}

void keep_first_channel(std::span<std::uint8_t> rgb) {
  for (std::size_t pixel = 0; pixel < rgb.size() / 3; ++pixel) {
    rgb[pixel] = rgb[3 * pixel];
  }
}

}  // namespace

Converter::Converter(const Request& request) : size_(request.size), quality_(request.quality) {}

Converted Converter::convert(const fs::path& path) {
  Converted result = read_unchanged(path);
  const image::Bytes file(reinterpret_cast<const std::uint8_t*>(result.file.data()),
                          result.file.size());
  const image::ImageHeader header = image::inspect_image(file);
  if (size_ == 0) {
    return result;
  }
  result.resized = std::min(header.width, header.height) > size_;
  if (result.resized || header.orientation != image::kUpright) {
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
