#include "image/reduced_jpeg/baseline_jpeg.hpp"

#include <bit>
#include <cstdint>
#include <numeric>

namespace funnel::image {
namespace {

enum JpegMarker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kHuffmanTables = 0xC4,
  kScanStart = 0xDA,
  kQuantisationTables = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplication = 0xE0,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
  kFill = 0xFF,
};

constexpr std::size_t kTableSlots = 4;
constexpr int kMostBlocksInUnit = 10;

ByteReader fields_of(Bytes bytes) { return {bytes, ByteReader::Order::kBigEndian}; }

// Each step returns whether the file is still of the usual kind, and may throw PastEnd.
class BaselineReader {
 public:
  std::optional<BaselineJpeg> read(Bytes file) {
    const ByteReader reader = fields_of(file);
    for (std::size_t position = 2; reader.number(position, 1) == kFill;) {
      const std::uint64_t marker = reader.number(position + 1, 1);
      if (marker == kFill) {
        ++position;
        continue;
      }
      const std::uint64_t length = reader.number(position + 2, 2);
      const Bytes segment = reader.slice(position + 4, length - 2);
      position += 2 + length;
      if (marker == kScanStart) {
        jpeg_.scan = file.subspan(position);
        return read_frame() && read_scan(segment) ? std::optional(jpeg_) : std::nullopt;
      }
      if (!read_segment(marker, segment)) {
        break;
      }
    }
    return std::nullopt;
  }

 private:
  bool read_segment(std::uint64_t marker, Bytes segment) {
    switch (marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        frame_ = segment;
        return ++frames_ == 1;
      case kHuffmanTables:
        return read_huffman_tables(segment);
      case kQuantisationTables:
        return read_quantisation_tables(segment);
      case kRestartInterval:
        jpeg_.restart_interval = static_cast<int>(fields_of(segment).number(0, 2));
        return segment.size() == 2;
      case kAdobe:  // its last field is 1 for YCbCr
        maybe_rgb_ |=
            as_text(segment).starts_with("Adobe") && fields_of(segment).number(11, 1) != 1;
        return true;
      default:
        return marker == kComment || (marker >= kFirstApplication && marker <= kLastApplication);
    }
  }

  bool read_huffman_tables(Bytes rest) {
    while (!rest.empty()) {
      const std::size_t kind = rest[0] >> 4U;
      const std::size_t slot = rest[0] & 15U;
      const Bytes counts = fields_of(rest).slice(1, 16);
      const int symbols = std::accumulate(counts.begin(), counts.end(), 0);
      if (kind > 1 || slot >= kTableSlots || symbols > 256) {
        return false;
      }
      codes_[kind][slot] = fields_of(rest).slice(1, 16 + symbols);
      rest = rest.subspan(17 + symbols);
    }
    return true;
  }

  // Steps of 16 bits, which only very low qualities have, could overflow the inverse DCT.
  bool read_quantisation_tables(Bytes rest) {
    for (; !rest.empty(); rest = rest.subspan(65)) {
      if (rest[0] >= kTableSlots) {
        return false;
      }
      quantisation_[rest[0]] = fields_of(rest).slice(1, 64);
    }
    return true;
  }

  bool read_frame() {
    const ByteReader frame = fields_of(frame_);
    jpeg_.height = static_cast<int>(frame.number(1, 2));
    jpeg_.width = static_cast<int>(frame.number(3, 2));
    const std::size_t count = frame.number(5, 1);
    if (frame_[0] != 8 || (count != 1 && count != 3) || frame_.size() != 6 + 3 * count ||
        (count == 3 && (maybe_rgb_ || frame_[6] == 'R'))) {
      return false;
    }
    jpeg_.component_count = count;
    int blocks = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const Bytes fields = frame_.subspan(6 + 3 * index, 3);
      const unsigned across = fields[1] >> 4U;
      const unsigned down = fields[1] & 15U;
      if (!std::has_single_bit(across) || !std::has_single_bit(down) || across > 4 || down > 4 ||
          fields[2] >= kTableSlots) {
        return false;
      }
      // A lone component's blocks are not grouped, whatever the frame says.
      const JpegComponent& made =
          jpeg_.components[index] = {.blocks_across = count == 1 ? 1 : static_cast<int>(across),
                                     .blocks_down = count == 1 ? 1 : static_cast<int>(down),
                                     .quantisation = quantisation_[fields[2]]};
      if (made.quantisation.empty() || made.blocks_across > jpeg_.components[0].blocks_across ||
          made.blocks_down > jpeg_.components[0].blocks_down) {
        return false;
      }
      blocks += made.blocks_across * made.blocks_down;
    }
    return blocks <= kMostBlocksInUnit;
  }

  bool read_scan(Bytes scan) {
    constexpr std::uint64_t kAllCoefficientsAtOnce = 0x003F00;
    const std::size_t count = jpeg_.component_count;
    if (scan.size() != 4 + 2 * count || scan[0] != count ||
        fields_of(scan).number(1 + 2 * count, 3) != kAllCoefficientsAtOnce) {
      return false;
    }
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t dc_slot = scan[2 + 2 * index] >> 4U;
      const std::size_t ac_slot = scan[2 + 2 * index] & 15U;
      if (scan[1 + 2 * index] != frame_[6 + 3 * index] || dc_slot >= kTableSlots ||
          ac_slot >= kTableSlots || codes_[0][dc_slot].empty() || codes_[1][ac_slot].empty()) {
        return false;
      }
      jpeg_.components[index].dc_codes = codes_[0][dc_slot];
      jpeg_.components[index].ac_codes = codes_[1][ac_slot];
    }
    return true;
  }

  BaselineJpeg jpeg_;
  Bytes frame_;
  int frames_ = 0;
  bool maybe_rgb_ = false;
  std::array<Bytes, kTableSlots> quantisation_;
  std::array<std::array<Bytes, kTableSlots>, 2> codes_;  // DC, then AC
};

}  // namespace

std::optional<BaselineJpeg> read_baseline_jpeg(Bytes file) {
  try {
    return BaselineReader().read(file);
  } catch (const PastEnd&) {
    return std::nullopt;
  }
}

}  // namespace funnel::image
