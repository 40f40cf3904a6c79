#include <algorithm>

#include "image/codecs/codecs.hpp"
#include "prepare/formats.hpp"

namespace funnel::prepare {

namespace {

constexpr std::uint64_t kBitFields = 3;

// Reading past the file's end throws PastEnd.
struct Bmp {
  explicit Bmp(image::Bytes bytes) : file(bytes) {}

  image::Bytes file;
  image::ByteReader reader{file, image::ByteReader::Order::kLittleEndian};
  bool is_os2 = reader.number(14, 4) == 12;
  std::uint64_t compression = is_os2 ? 0 : reader.number(30, 4);
  std::uint64_t bits = reader.number(is_os2 ? 24 : 28, 2);
  std::uint64_t palette_start = 14 + reader.number(14, 4);
  std::uint64_t pixels_start = reader.number(10, 4);
};

// BMP has no grey, but for a palette that counts up.
bool is_grey(const Bmp& bmp) {
  const std::uint64_t step = bmp.is_os2 ? 3 : 4;
  if (bmp.bits != 8 || bmp.palette_start + (256 * step) > bmp.pixels_start) {
    return false;
  }
  for (std::uint64_t index = 0; index < 256; ++index) {
    if (bmp.reader.number(bmp.palette_start + (index * step), 3) != index * 0x01'01'01) {
      return false;
    }
  }
  return true;
}

bool has_a_byte_for_each_channel(const Bmp& bmp) {
  if (bmp.bits == 32 && bmp.compression == kBitFields) {
    return std::ranges::all_of(bmp.reader.slice(54, 12),
                               [](std::uint8_t mask) { return mask == 0 || mask == 0xff; });
  }
  return bmp.bits == 24 || bmp.bits == 32 || is_grey(bmp);
}

// The decoder gives colours, so it is handed a palette whose red is the index.
void read_runs(const Bmp& bmp, const image::ImageHeader& header, Raster& stored) {
  std::vector<std::uint8_t> copy(bmp.file.begin(), bmp.file.end());
  for (std::uint64_t index = 0; bmp.palette_start + (4 * index) + 4 <= bmp.pixels_start; ++index) {
    copy[bmp.palette_start + (4 * index) + 2] = static_cast<std::uint8_t>(index);
  }
  Raster rgb(stored.width, stored.height, 24);
  image::decode_run_length_bmp(copy, image::plan_reduced(header, 1), rgb.bytes);
  for (std::uint64_t y = 0; y < stored.height; ++y) {
    for (std::uint64_t x = 0; x < stored.width; ++x) {
      stored.row(y)[x * bmp.bits / 8] |= rgb.row(y)[3 * x] << (bmp.bits == 4 && x % 2 == 0 ? 4 : 0);
    }
  }
}

Raster read_bmp_samples(const Bmp& bmp, const image::ImageHeader& header) {
  Raster stored(header.width, header.height, bmp.bits,
                has_a_byte_for_each_channel(bmp) ? Sample::kByte : Sample::kCode);
  if (image::is_run_length_bmp(bmp.file) && bmp.bits == 8 / bmp.compression) {
    read_runs(bmp, header, stored);
    return stored;
  }
  if (bmp.compression != 0 && bmp.compression != kBitFields) {
    image::skip_undecodable(image::Format::kBmp, "its compression is not known");
  }
  const bool is_top_down = !bmp.is_os2 && static_cast<std::int32_t>(bmp.reader.number(22, 4)) < 0;
  for (std::uint64_t y = 0; y < stored.height; ++y) {
    std::ranges::copy(bmp.reader.slice(bmp.pixels_start + (y * ((stored.row_bytes + 3) / 4 * 4)),
                                       stored.row_bytes),
                      stored.row(is_top_down ? y : stored.height - 1 - y));
  }
  return stored;
}

}  // namespace

// The headers and the palette are kept as they are, but for the sizes and any compression.
std::string resize_bmp(image::Bytes file, const image::ImageHeader& header,
                       Shrinker& shrinker) try {
  const Bmp bmp(file);
  if (bmp.pixels_start < std::max<std::uint64_t>(bmp.is_os2 ? 26 : 54, bmp.palette_start)) {
    throw image::PastEnd{};
  }
  std::string made(image::as_text(bmp.reader.slice(0, bmp.pixels_start)));
  const Raster small = shrinker.shrink(read_bmp_samples(bmp, header));
  for (std::uint64_t y = small.height; y-- > 0;) {
    made.append(image::as_text({small.row(y), small.row_bytes})).append(-small.row_bytes % 4, '\0');
  }
  const auto put = [&made](std::size_t offset, std::size_t bytes, std::uint64_t value) {
    for (std::size_t index = 0; index < bytes; ++index) {
      made[offset + index] = static_cast<char>(value >> (8 * index));
    }
  };
  put(2, 4, made.size());
  put(18, bmp.is_os2 ? 2 : 4, small.width);
  put(bmp.is_os2 ? 20 : 22, bmp.is_os2 ? 2 : 4, small.height);
  if (!bmp.is_os2) {
    put(30, 4, bmp.compression == kBitFields ? kBitFields : 0);
    put(34, 4, made.size() - bmp.pixels_start);
  }
  return made;
} catch (const image::PastEnd&) {
  image::skip_undecodable(image::Format::kBmp, "its header is damaged");
}

}  // namespace funnel::prepare
