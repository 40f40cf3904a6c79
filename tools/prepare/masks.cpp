#include "prepare/masks.hpp"

#include <webp/decode.h>
#include <webp/encode.h>

#include <algorithm>
#include <memory>

#include "image/codecs/codecs.hpp"
#include "prepare/encoders.hpp"

namespace funnel::prepare {

namespace {

// The headers and the palette are kept as they are, but for the sizes.
std::string resize_bmp_mask(image::Bytes file, const image::ImageHeader& header,
                            const Target& target) try {
  const image::ByteReader reader(file, image::ByteReader::Order::kLittleEndian);
  const bool is_os2 = reader.number(14, 4) == 12;
  const std::uint64_t compression = is_os2 ? 0 : reader.number(30, 4);
  constexpr std::uint64_t kBitFields = 3;
  if (compression != 0 && compression != kBitFields) {
    throw Skip("it is a mask in a compressed BMP; save it as a PNG");
  }
  const std::uint64_t start = reader.number(10, 4);
  if (start < (is_os2 ? 26 : 54)) {
    throw image::PastEnd{};
  }
  const bool is_top_down = !is_os2 && static_cast<std::int32_t>(reader.number(22, 4)) < 0;
  Raster stored(header.width, header.height, reader.number(is_os2 ? 24 : 28, 2));
  for (std::uint64_t y = 0; y < stored.height; ++y) {
    std::ranges::copy(
        reader.slice(start + (y * ((stored.row_bytes + 3) / 4 * 4)), stored.row_bytes),
        stored.row(is_top_down ? y : stored.height - 1 - y));
  }
  const Raster small = nearest_neighbours(stored, target);
  std::string made(image::as_text(reader.slice(0, start)));
  for (std::uint64_t y = small.height; y-- > 0;) {
    made.append(image::as_text({small.row(y), small.row_bytes})).append(-small.row_bytes % 4, '\0');
  }
  const auto put = [&made](std::size_t offset, std::size_t bytes, std::uint64_t value) {
    for (std::size_t index = 0; index < bytes; ++index) {
      made[offset + index] = static_cast<char>(value >> (8 * index));
    }
  };
  put(2, 4, made.size());
  put(18, is_os2 ? 2 : 4, small.width);
  put(is_os2 ? 20 : 22, is_os2 ? 2 : 4, small.height);
  if (!is_os2) {
    put(34, 4, made.size() - start);
  }
  return made;
} catch (const image::PastEnd&) {
  image::skip_undecodable(image::Format::kBmp, "its header is damaged");
}

std::string resize_webp_mask(image::Bytes file, const image::ImageHeader& header,
                             const Target& target) {
  Raster stored(header.width, header.height, 32);
  if (WebPDecodeRGBAInto(file.data(), file.size(), stored.bytes.data(), stored.bytes.size(),
                         static_cast<int>(stored.row_bytes)) == nullptr) {
    image::skip_undecodable(image::Format::kWebp, "it is damaged or animated");
  }
  const Raster small = nearest_neighbours(stored, target);
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeLosslessRGBA(small.bytes.data(), static_cast<int>(small.width),
                                                  static_cast<int>(small.height),
                                                  static_cast<int>(small.row_bytes), &bytes);
  const std::unique_ptr<void, void (*)(void*)> free_at_exit(bytes, WebPFree);
  if (size == 0) {
    throw Skip("cannot encode it as WebP");
  }
  return std::string(image::as_text({bytes, size}));
}

// No JPEG keeps values exactly, but one of the highest quality comes nearest.
std::string resize_jpeg_mask(image::Bytes file, const image::ImageHeader& header,
                             const Target& target) {
  Raster stored(header.width, header.height, 24);
  image::Decoder().decode(file, image::plan_decoding(header, std::nullopt), stored.bytes);
  Raster small = nearest_neighbours(stored, target);
  if (header.grey) {
    keep_first_channel(small.bytes);
  }
  return encode({small.bytes.data(), static_cast<int>(small.width), static_cast<int>(small.height),
                 header.grey ? 1 : 3},
                image::Format::kJpeg, 100);
}

}  // namespace

std::string resize_mask(image::Bytes file, const image::ImageHeader& header, const Target& target) {
  switch (header.format) {
    case image::Format::kJpeg:
      return resize_jpeg_mask(file, header, target);
    case image::Format::kPng:
      return resize_png_mask(file, target);
    case image::Format::kWebp:
      return resize_webp_mask(file, header, target);
    case image::Format::kBmp:
      return resize_bmp_mask(file, header, target);
    case image::Format::kTiff:
      break;
  }
  return resize_tiff_mask(file, target);
}

}  // namespace funnel::prepare
