#include "prepare/converter.hpp"

#include <span>
#include <utility>

#include "prepare/formats.hpp"
#include "prepare/jpeg_output.hpp"

namespace funnel::prepare {

namespace {

image::Size size_of(const image::ImageHeader& header) {
  return {static_cast<int>(header.width), static_cast<int>(header.height)};
}

bool was_resized_alike(const image::ImageHeader& header, const Shrinker& shrinker) {
  if (header.format == image::Format::kJpeg) {
    return !header.inks && header.xmp_orientation == image::kUpright;
  }
  return header.xmp_orientation == image::kUpright &&
         (shrinker.is_named_mask() || shrinker.blended_bits() == 24 ||
          (shrinker.blended_bits() == 8 && header.format == image::Format::kPng));
}

}  // namespace

Converted Converter::convert(std::string content, bool is_named_mask, bool wants_file) {
  Converted result{std::move(content)};
  const image::Bytes file(reinterpret_cast<const std::uint8_t*>(result.file.data()),
                          result.file.size());
  const image::ImageHeader header = image::inspect_image(file);
  result.source_size = size_of(header);
  result.resized = with_shorter_side(result.source_size, request_.size) != result.source_size;
  result.made_baseline = header.progressive && (result.resized || request_.baseline);
  result.simplified = header.animated && result.resized;
  Shrinker shrinker(request_.size, is_named_mask            ? IsMask::kYes
                                   : request_.default_masks ? IsMask::kByContent
                                                            : IsMask::kNo);
  if (result.resized && (wants_file || header.format != image::Format::kJpeg)) {
    result.file = resize(file, header, shrinker);
  } else if (result.made_baseline && wants_file) {
    result.file = as_baseline_jpeg(file);
  }
  result.found_mask = shrinker.found_mask();
  result.as_in_earlier_releases = header.orientation == image::kUpright &&
                                  (!result.resized || was_resized_alike(header, shrinker));
  return result;
}

std::string Converter::resize(image::Bytes file, const image::ImageHeader& header,
                              Shrinker& shrinker) {
  switch (header.format) {
    case image::Format::kJpeg:
      return resize_jpeg(file, header, shrinker);
    case image::Format::kPng:
      return resize_png(file, shrinker);
    case image::Format::kWebp:
      return resize_webp(file, header, shrinker, request_.quality);
    case image::Format::kBmp:
      return resize_bmp(file, header, shrinker);
    case image::Format::kTiff:
      break;
  }
  return resize_tiff(file, shrinker);
}

std::string Converter::resize_jpeg(image::Bytes file, const image::ImageHeader& header,
                                   Shrinker& shrinker) {
  const image::Size size = with_shorter_side(size_of(header), request_.size);
  if (!header.inks && !shrinker.is_named_mask()) {
    const std::span<std::uint8_t> pixels = resized_.take(size.rgb_bytes());
    const image::Size whole = size_of(header);
    decoder_.decode(file, header, {{0, 0, whole.width, whole.height}, size}, /*scaled=*/true);
    decoder_.resize(image::ResizeTarget::packed(pixels.data(), size.width));
    return encode_jpeg(pixels, size, header, request_.quality);
  }
  Raster stored(header.width, header.height, header.inks ? 32 : 24, Sample::kByte);
  const image::DecodePlan plan = image::plan_reduced(header, 1);
  if (header.inks) {
    image::decode_jpeg_inks(file, plan, stored.bytes);
  } else {
    decoder_.write_whole(file, plan, stored.bytes);
  }
  Raster small = shrinker.shrink(stored, true);
  // No JPEG keeps a mask's values exactly, but one of the highest quality comes nearest.
  return encode_jpeg(small.bytes, size, header, shrinker.is_named_mask() ? 100 : request_.quality);
}

}  // namespace funnel::prepare
