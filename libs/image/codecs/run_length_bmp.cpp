// BMP's run-length coding of palette indexes, which stb_image does not read.
#include <algorithm>
#include <cstddef>

#include "image/codecs/codecs.hpp"

namespace funnel::image {
namespace {

constexpr std::uint64_t kRunsOfBytes = 1;
constexpr std::uint64_t kRunsOfNibbles = 2;

// What a count of zero means, by the byte after it. From 3 up, that many pixels follow as they are.
constexpr std::uint64_t kEndOfRow = 0;
constexpr std::uint64_t kEndOfBitmap = 1;
constexpr std::uint64_t kJump = 2;

class RunPainter {
 public:
  RunPainter(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb)
      : file_(file, ByteReader::Order::kLittleEndian),
        width_(plan.width),
        height_(plan.height),
        rgb_(rgb),
        palette_start_(14 + file_.number(14, 4)),
        nibbles_(file_.number(30, 4) == kRunsOfNibbles),
        top_first_(file_.number(25, 1) >= 0x80) {}

  void paint() {
    // Pixels that no run reaches have the palette's first colour.
    for (std::size_t start = 0; start < rgb_.size(); start += 3) {
      set_colour(start, 0);
    }
    for (std::uint64_t position = file_.number(10, 4); y_ < height_;) {
      const std::uint64_t count = file_.number(position, 1);
      const std::uint64_t value = file_.number(position + 1, 1);
      position += 2;
      if (count > 0) {
        put_pixels(position - 1, count, 0);
      } else if (value == kEndOfRow) {
        x_ = 0;
        ++y_;
      } else if (value == kEndOfBitmap) {
        return;
      } else if (value == kJump) {
        x_ += file_.number(position, 1);
        y_ += file_.number(position + 1, 1);
        position += 2;
      } else {
        put_pixels(position, value, 1);
        const std::uint64_t bytes = nibbles_ ? (value + 1) / 2 : value;
        position += bytes + bytes % 2;
      }
    }
  }

 private:
  // A step of 0 repeats one byte.
  void put_pixels(std::uint64_t position, std::uint64_t count, std::uint64_t step) {
    const std::uint64_t row = top_first_ ? y_ : height_ - 1 - y_;
    for (std::uint64_t i = 0; i < count && x_ < width_; ++i, ++x_) {
      const std::uint64_t byte = file_.number(position + step * (nibbles_ ? i / 2 : i), 1);
      const std::uint64_t nibble = i % 2 == 0 ? byte >> 4U : byte & 15U;
      set_colour(3 * (row * width_ + x_), nibbles_ ? nibble : byte);
    }
  }

  void set_colour(std::size_t start, std::uint64_t index) {
    std::ranges::reverse_copy(file_.slice(palette_start_ + 4 * index, 3), &rgb_[start]);
  }

  ByteReader file_;
  std::uint64_t width_;
  std::uint64_t height_;
  std::span<std::uint8_t> rgb_;
  std::uint64_t palette_start_;
  bool nibbles_;
  bool top_first_;
  std::uint64_t x_ = 0;
  std::uint64_t y_ = 0;
};

}  // namespace

bool is_run_length_bmp(Bytes file) {
  const ByteReader reader(file, ByteReader::Order::kLittleEndian);
  if (file.size() < 34 || reader.number(14, 4) == 12) {  // OS/2's header names no compression
    return false;
  }
  const std::uint64_t compression = reader.number(30, 4);
  return compression == kRunsOfBytes || compression == kRunsOfNibbles;
}

void decode_run_length_bmp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  try {
    RunPainter(file, plan, rgb).paint();
  } catch (const PastEnd&) {
    skip_undecodable(Format::kBmp, "its runs or its palette end too soon");
  }
}

}  // namespace funnel::image
