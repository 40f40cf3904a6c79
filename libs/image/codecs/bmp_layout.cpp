#include "image/codecs/bmp_layout.hpp"

#include <algorithm>
#include <array>

#include "image/formats/image_header.hpp"

namespace funnel::image {
namespace {

constexpr std::uint64_t kFileHeaderBytes = 14;
constexpr std::uint64_t kOs2HeaderBytes = 12;
constexpr std::uint64_t kPlainHeaderBytes = 40;
constexpr std::uint64_t kV4HeaderBytes = 108;
constexpr std::array<std::uint64_t, 7> kKnownHeaderBytes{12, 40, 52, 56, 64, 108, 124};
constexpr std::uint64_t kBitMasks = 3;  // a kind of compression

struct BmpLayout {
  explicit BmpLayout(const ByteReader& file)
      : header_bytes(file.number(14, 4)),
        pixels_start(file.number(10, 4)),
        bits(file.number(os2() ? 24 : 28, 2)),
        mask_bytes(!os2() && file.number(30, 4) == kBitMasks ? 12 : 0) {}

  [[nodiscard]] bool os2() const { return header_bytes == kOs2HeaderBytes; }
  [[nodiscard]] std::uint64_t colours() const { return bits <= 8 ? 1U << bits : 0; }
  [[nodiscard]] std::uint64_t colour_bytes() const { return os2() ? 3 : 4; }
  // The masks follow the plain header, and lie in the same place inside a longer one.
  [[nodiscard]] std::uint64_t palette_start() const {
    return kFileHeaderBytes + header_bytes + (header_bytes == kPlainHeaderBytes ? mask_bytes : 0);
  }

  std::uint64_t header_bytes;
  std::uint64_t pixels_start;
  std::uint64_t bits;
  std::uint64_t mask_bytes;
};

void write_plain_head(const ByteReader& file, const BmpLayout& layout,
                      std::vector<std::uint8_t>& head) {
  const std::uint64_t palette_start = kFileHeaderBytes + kPlainHeaderBytes + layout.mask_bytes;
  head.assign(palette_start + 4 * layout.colours(), 0);
  const auto put = [&head](std::uint64_t place, Bytes bytes) {
    std::ranges::copy(bytes, &head[place]);
  };
  put(0, file.slice(0, 2));
  head[10] = static_cast<std::uint8_t>(head.size());
  head[11] = static_cast<std::uint8_t>(head.size() >> 8U);
  head[14] = kPlainHeaderBytes;
  if (layout.os2()) {
    put(18, file.slice(18, 2));  // the width
    put(22, file.slice(20, 2));  // the height
    put(26, file.slice(22, 4));  // the planes and bits
  } else {
    put(18, file.slice(18, palette_start - 18));
  }
  const std::uint64_t stored =
      (layout.pixels_start - layout.palette_start()) / layout.colour_bytes();
  for (std::uint64_t index = 0; index < std::min(stored, layout.colours()); ++index) {
    put(palette_start + 4 * index,
        file.slice(layout.palette_start() + layout.colour_bytes() * index, 3));
  }
}

}  // namespace

Bytes in_plain_bmp_layout(Bytes file, std::vector<std::uint8_t>& copy) try {
  const ByteReader reader(file, ByteReader::Order::kLittleEndian);
  const BmpLayout layout(reader);
  const std::uint64_t least_palette = layout.colours() > 0 ? layout.colour_bytes() : 0;
  if (std::ranges::count(kKnownHeaderBytes, layout.header_bytes) == 0 ||
      layout.pixels_start < layout.palette_start() + least_palette) {
    skip_undecodable(Format::kBmp, "its header is damaged");
  }
  if ((layout.header_bytes == kPlainHeaderBytes || layout.header_bytes >= kV4HeaderBytes) &&
      layout.pixels_start == layout.palette_start() + 4 * layout.colours()) {
    return file;
  }
  const Bytes pixels = reader.slice(layout.pixels_start, file.size() - layout.pixels_start);
  write_plain_head(reader, layout, copy);
  copy.insert(copy.end(), pixels.begin(), pixels.end());
  return copy;
} catch (const PastEnd&) {
  skip_undecodable(Format::kBmp, "its header is damaged");
}

}  // namespace funnel::image
