#include "image/reduced_jpeg/jpeg_headers.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace funnel::image {
namespace {

enum JpegMarker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kImageEnd = 0xD9,
  kScanStart = 0xDA,
  kQuantisationTables = 0xDB,
  kRestartInterval = 0xDD,
  kFirstApplication = 0xE0,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
  kFill = 0xFF,
};

constexpr int kMostBlocksInUnit = 10;
constexpr int kLongestSide = 65'500;  // that libjpeg takes

ByteReader fields_of(Bytes bytes) { return {bytes, ByteReader::Order::kBigEndian}; }

bool are_codes_possible(Bytes counts, Bytes symbols, bool is_dc) {
  int unused = 1;
  for (const std::uint8_t count : counts) {
    unused = 2 * unused - count;
    if (unused < 1) {  // no code may be all ones
      return false;
    }
  }
  return !is_dc || std::ranges::all_of(symbols, [](std::uint8_t bits) { return bits < 16; });
}

// From the first marker that is no restart marker. Empty if there is none.
Bytes after_scan(Bytes data) {
  const auto marks = [&](std::size_t at) {
    return static_cast<int>(data[at] == kFill) & static_cast<int>(data[at + 1] != 0) &
           static_cast<int>((data[at + 1] & 0xF8U) != kFirstRestart);
  };
  constexpr std::size_t kPiece = 256;  // for the compiler to vectorise
  std::size_t at = 0;
  for (; at + kPiece < data.size(); at += kPiece) {
    std::uint8_t found = 0;
    for (std::size_t offset = 0; offset < kPiece; ++offset) {
      found |= marks(at + offset);
    }
    if (found != 0) {
      break;
    }
  }
  for (; at + 1 < data.size(); ++at) {
    if (marks(at) != 0) {
      return data.subspan(at);
    }
  }
  return {};
}

}  // namespace

bool JpegHeaders::read_first(Bytes file) {
  *this = {};
  if (!as_text(file).starts_with("\xFF\xD8") || !read_next(file.subspan(2))) {
    return false;
  }
  // Each unit takes at least a bit, so a short file cannot make the decoder allocate much.
  return static_cast<std::size_t>(frame_.units_across()) * frame_.units_down() <= 8 * file.size();
}

bool JpegHeaders::read_next(Bytes rest) try {
  const ByteReader reader = fields_of(rest);
  for (std::size_t position = 0; reader.number(position, 1) == kFill;) {
    const std::uint64_t marker = reader.number(position + 1, 1);
    if (marker == kFill) {
      ++position;
      continue;
    }
    const std::uint64_t length = reader.number(position + 2, 2);
    const Bytes segment = reader.slice(position + 4, length - 2);
    position += 2 + length;
    if (marker == kScanStart) {
      scan_.data = rest.subspan(position);
      return (frame_.component_count > 0 || read_frame()) && read_scan(segment);
    }
    if (!read_segment(marker, segment)) {
      break;
    }
  }
  return false;
} catch (const PastEnd&) {
  return false;
}

bool JpegHeaders::read_to_end() {
  while (true) {
    const Bytes rest = after_scan(scan_.data);
    if (!rest.empty() && rest[1] == kImageEnd) {
      return true;
    }
    if (!frame_.progressive || !read_next(rest)) {
      return false;
    }
  }
}

bool JpegHeaders::read_segment(std::uint64_t marker, Bytes segment) {
  switch (marker) {
    case kBaselineFrame:
    case kExtendedFrame:
    case kProgressiveFrame:
      frame_fields_ = segment;
      frame_.progressive = marker == kProgressiveFrame;
      return ++frames_ == 1;
    case kHuffmanTables:
      return read_huffman_tables(segment);
    case kQuantisationTables:
      return frame_.component_count == 0 && read_quantisation_tables(segment);
    case kRestartInterval:
      scan_.restart_interval = static_cast<int>(fields_of(segment).number(0, 2));
      return segment.size() == 2;
    case kAdobe:  // its last field is 1 for YCbCr
      maybe_rgb_ |= as_text(segment).starts_with("Adobe") && fields_of(segment).number(11, 1) != 1;
      return true;
    default:
      return marker == kComment || (marker >= kFirstApplication && marker <= kLastApplication);
  }
}

bool JpegHeaders::read_huffman_tables(Bytes rest) {
  while (!rest.empty()) {
    const std::size_t kind = rest[0] >> 4U;
    const std::size_t slot = rest[0] & 15U;
    const Bytes counts = fields_of(rest).slice(1, 16);
    const int symbols = std::accumulate(counts.begin(), counts.end(), 0);
    if (kind > 1 || slot >= kTableSlots || symbols > 256 ||
        !are_codes_possible(counts, fields_of(rest).slice(17, symbols), kind == 0)) {
      return false;
    }
    codes_[kind][slot] = fields_of(rest).slice(1, 16 + symbols);
    rest = rest.subspan(17 + symbols);
  }
  return true;
}

// Steps of 16 bits, which only very low qualities have, could overflow the inverse DCT.
bool JpegHeaders::read_quantisation_tables(Bytes rest) {
  for (; !rest.empty(); rest = rest.subspan(65)) {
    if (rest[0] >= kTableSlots) {
      return false;
    }
    quantisation_[rest[0]] = fields_of(rest).slice(1, 64);
  }
  return true;
}

bool JpegHeaders::read_frame() {
  const Bytes all = frame_fields_;
  frame_.height = static_cast<int>(fields_of(all).number(1, 2));
  frame_.width = static_cast<int>(fields_of(all).number(3, 2));
  const std::size_t count = fields_of(all).number(5, 1);
  if (all[0] != 8 || (count != 1 && count != 3) || all.size() != 6 + 3 * count ||
      std::min(frame_.width, frame_.height) == 0 ||
      std::max(frame_.width, frame_.height) > kLongestSide ||
      (count == 3 && (maybe_rgb_ || all[6] == 'R' || all[6] >= all[9] || all[9] >= all[12]))) {
    return false;
  }
  frame_.component_count = count;
  int blocks = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const Bytes fields = all.subspan(6 + 3 * index, 3);
    const unsigned across = fields[1] >> 4U;
    const unsigned down = fields[1] & 15U;
    if (!std::has_single_bit(across) || !std::has_single_bit(down) || across > 4 || down > 4 ||
        fields[2] >= kTableSlots) {
      return false;
    }
    // A lone component's blocks are not grouped, whatever the frame says.
    const JpegComponent& made =
        frame_.components[index] = {.blocks_across = count == 1 ? 1 : static_cast<int>(across),
                                    .blocks_down = count == 1 ? 1 : static_cast<int>(down),
                                    .quantisation = quantisation_[fields[2]]};
    if (made.quantisation.empty() || made.blocks_across > frame_.components[0].blocks_across ||
        made.blocks_down > frame_.components[0].blocks_down) {
      return false;
    }
    blocks += made.blocks_across * made.blocks_down;
  }
  return blocks <= kMostBlocksInUnit;
}

bool JpegHeaders::read_scan(Bytes fields) {
  const std::size_t count = scan_.part_count = fields_of(fields).number(0, 1);
  if (count == 0 || count > frame_.component_count || fields.size() != 4 + 2 * count) {
    return false;
  }
  std::size_t component = 0;
  for (std::size_t index = 0; index < count; ++index, ++component) {
    while (component < frame_.component_count &&
           frame_fields_[6 + 3 * component] != fields[1 + 2 * index]) {
      ++component;
    }
    const std::size_t dc_slot = fields[2 + 2 * index] >> 4U;
    const std::size_t ac_slot = fields[2 + 2 * index] & 15U;
    if (component == frame_.component_count || dc_slot >= kTableSlots || ac_slot >= kTableSlots) {
      return false;
    }
    scan_.parts[index] = {component, codes_[0][dc_slot], codes_[1][ac_slot]};
  }
  const Bytes band = fields.last(3);
  scan_.first_place = band[0];
  scan_.last_place = band[1];
  scan_.known_shift = band[2] >> 4U;
  scan_.shift = band[2] & 15U;
  return is_scan_possible();
}

bool JpegHeaders::is_scan_possible() const {
  constexpr unsigned kLargestShift = 13;
  const bool has_dc = scan_.first_place == 0;
  const bool is_first = scan_.known_shift == 0;
  for (const JpegScan::Part& part : std::span(scan_.parts).first(scan_.part_count)) {
    if ((has_dc && is_first && part.dc_codes.empty()) ||
        (scan_.last_place > 0 && part.ac_codes.empty())) {
      return false;
    }
  }
  if (!frame_.progressive) {
    return scan_.part_count == frame_.component_count && has_dc && scan_.last_place == 63 &&
           is_first && scan_.shift == 0;
  }
  return scan_.first_place <= scan_.last_place && scan_.last_place <= (has_dc ? 0 : 63) &&
         (has_dc || scan_.part_count == 1) && scan_.shift <= kLargestShift &&
         (is_first || scan_.known_shift == scan_.shift + 1);
}

}  // namespace funnel::image
