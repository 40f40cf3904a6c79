#include "image/formats/format_headers.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "image/formats/tiff_directory.hpp"

namespace funnel::image {
namespace {

using Order = ByteReader::Order;

constexpr std::uint8_t kStartOfScan = 0xDA;
constexpr std::uint8_t kEndOfImage = 0xD9;
constexpr std::uint8_t kExifSegment = 0xE1;

// Three markers in the range of frame headers stand for tables or are reserved.
bool starts_frame(std::uint8_t marker) {
  return marker >= 0xC0 && marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
}

// Moves past the next JPEG marker and returns it. Compressed data, with its escaped bytes and
// restart markers, is passed over.
std::uint8_t next_marker(Bytes file, std::size_t& position) {
  while (true) {
    position = as_text(file).find('\xFF', position);
    if (position == std::string_view::npos || position + 1 == file.size()) {
      throw PastEnd{};
    }
    const std::uint8_t marker = file[++position];
    const bool restart = marker >= 0xD0 && marker <= 0xD7;
    if (marker >= 0xC0 && marker != 0xFF && !restart) {
      ++position;
      return marker;
    }
  }
}

void read_exif(Bytes exif, ImageHeader& header) {
  const std::optional<int> orientation = exif_orientation(exif);
  header.orientation = orientation.value_or(kUpright);
  header.has_exif_orientation = header.has_exif_orientation || orientation.has_value();
}

// It is an attribute or an element.
void read_xmp(std::string_view xmp, ImageHeader& header) {
  for (const std::string_view opening : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t start = xmp.find(opening);
    const std::string_view digit =
        start == std::string_view::npos ? "" : xmp.substr(start + opening.size(), 1);
    if (digit >= "1" && digit <= "8") {
      header.xmp_orientation = digit.front() - '0';
    }
  }
}

void read_jpeg_frame(const ByteReader& frame, ImageHeader& header) {
  if (const std::uint64_t bits = frame.number(0, 1); bits != 8) {
    skip_undecodable(Format::kJpeg, "it has " + std::to_string(bits) + " bits per sample, not 8");
  }
  header.height = frame.number(1, 2);
  header.width = frame.number(3, 2);
  header.grey = frame.number(5, 1) == 1;
  header.inks = frame.number(5, 1) == 4;
}

void read_webp_chunk(std::string_view type, Bytes content, ImageHeader& header) {
  constexpr std::uint64_t kSideMask = 0x3FFF;
  const ByteReader chunk(content, Order::kLittleEndian);
  const bool first_picture = header.width == 0 && header.height == 0;
  if (type == "VP8 " && first_picture) {
    header.width = chunk.number(6, 2) & kSideMask;
    header.height = chunk.number(8, 2) & kSideMask;
  } else if (type == "VP8L" && first_picture) {
    const std::uint64_t sides = chunk.number(1, 4);
    header.width = (sides & kSideMask) + 1;
    header.height = ((sides >> 14U) & kSideMask) + 1;
  } else if (type == "EXIF") {
    read_exif(content, header);
  } else if (type == "XMP ") {
    read_xmp(as_text(content), header);
  } else if (type == "ANIM") {
    skip_undecodable(Format::kWebp, "it is an animation");
  }
}

// One alpha, or what Pillow too passes over after red, green and blue.
bool may_drop_tiff_samples(const TiffDirectory& directory, std::uint64_t extra) {
  constexpr std::uint64_t kRgb = 2;
  if (directory.first_value(TiffTag::kPhotometric) == kRgb) {
    return extra <= (directory.first_value(TiffTag::kBitsPerSample) == 8 ? 3 : 1);
  }
  const std::uint64_t kind = directory.first_value(TiffTag::kExtraSamples);
  return extra == 1 && (kind == kMultipliedAlpha || kind == kPlainAlpha);
}

void read_tiff_samples(const TiffDirectory& directory, ImageHeader& header) {
  constexpr std::uint64_t kWhiteIsZero = 0;
  constexpr std::uint64_t kSeparatePlanes = 2;
  constexpr std::uint64_t kUnsigned = 1;
  constexpr std::uint64_t kUntyped = 4;
  const std::uint64_t samples = directory.first_value(TiffTag::kSamplesPerPixel);
  const std::uint64_t extra = samples - std::min(samples, directory.colour_samples());
  const std::uint64_t photometric = directory.first_value(TiffTag::kPhotometric);
  const std::uint64_t type = directory.first_value(TiffTag::kSampleFormat);
  if (type > kUnsigned && type != kUntyped) {
    header.not_rgb = "its samples are signed or floating-point numbers";
  } else if (extra > 0 && !may_drop_tiff_samples(directory, extra)) {
    header.not_rgb = "it has bands besides colour and alpha, which would be lost";
  } else if (extra > 0 && photometric == kWhiteIsZero &&
             directory.first_value(TiffTag::kPlanarConfiguration) == kSeparatePlanes) {
    header.not_rgb = "libtiff would invert grey that has 0 for white and a plane of alpha";
  }
}

}  // namespace

ImageHeader read_jpeg_header(Bytes file) {
  const ByteReader reader(file, Order::kBigEndian);
  ImageHeader header{.format = Format::kJpeg};
  std::size_t position = 2;
  bool has_frame = false;
  // Going by segments steps over a thumbnail, which has an end marker of its own.
  for (std::uint8_t marker = next_marker(file, position); marker != kEndOfImage;
       marker = next_marker(file, position)) {
    const std::uint64_t length = reader.number(position, 2);
    if (length < 2) {
      skip_undecodable(Format::kJpeg, "a segment has an impossible length");
    }
    const Bytes segment = reader.slice(position + 2, length - 2);
    position += length;
    // Libraries allocate by the first frame, so that is the size to hold against the limit.
    if (starts_frame(marker) && !has_frame) {
      has_frame = true;
      read_jpeg_frame(ByteReader(segment, Order::kBigEndian), header);
      header.progressive = (marker & 3U) == 2;
    } else if (marker == kExifSegment && header.orientation == kUpright &&
               as_text(segment).starts_with(kExifPrefix)) {
      read_exif(segment, header);
    } else if (marker == kExifSegment && as_text(segment).starts_with(kJpegXmpPrefix)) {
      read_xmp(as_text(segment), header);
    } else if (marker == kStartOfScan && as_text(file.subspan(position)).ends_with("\xFF\xD9")) {
      break;  // the usual case: no need to search the compressed data for the end marker
    }
  }
  return header;
}

ImageHeader read_png_header(Bytes file) {
  constexpr std::uint64_t kChunkOverhead = 12;  // length, type and checksum
  const ByteReader reader(file, Order::kBigEndian);
  ImageHeader header{
      .format = Format::kPng, .width = reader.number(16, 4), .height = reader.number(20, 4)};
  const std::uint64_t colour_type = reader.number(25, 1);
  header.grey = colour_type == 0 || colour_type == 4;
  std::string_view type;
  for (std::uint64_t position = 8; type != "IEND";) {
    const std::uint64_t length = reader.number(position, 4);
    const Bytes chunk = reader.slice(position, length + kChunkOverhead);
    type = as_text(chunk.subspan(4, 4));
    if (type == "eXIf") {
      read_exif(chunk.subspan(8, length), header);
    } else if (type == "acTL") {
      header.animated = true;
    }
    position += chunk.size();
  }
  return header;
}

ImageHeader read_webp_header(Bytes file) {
  const ByteReader reader(file, Order::kLittleEndian);
  const std::uint64_t end = 8 + reader.number(4, 4);
  reader.require(0, end);
  ImageHeader header{.format = Format::kWebp};
  for (std::uint64_t position = 12; position + 8 <= end;) {
    const std::uint64_t length = reader.number(position + 4, 4);
    read_webp_chunk(as_text(reader.slice(position, 4)), reader.slice(position + 8, length), header);
    position += 8 + length + length % 2;
  }
  return header;
}

ImageHeader read_bmp_header(Bytes file) {
  const ByteReader reader(file, Order::kLittleEndian);
  const std::uint64_t pixels_start = reader.number(10, 4);
  const bool short_header = reader.number(14, 4) == 12;  // OS/2's, with 16-bit sides
  // A negative height means that the top row comes first.
  const auto side = [&](std::uint64_t offset) -> std::uint64_t {
    return std::abs(std::int64_t{static_cast<std::int32_t>(reader.number(offset, 4))});
  };
  const ImageHeader header{.format = Format::kBmp,
                           .width = short_header ? reader.number(18, 2) : side(18),
                           .height = short_header ? reader.number(20, 2) : side(22)};
  require_within_pixel_limit(header.width, header.height);
  const std::uint64_t compression = short_header ? 0 : reader.number(30, 4);
  if (compression == 1 || compression == 2) {  // run lengths, whose size the header gives
    reader.require(pixels_start, reader.number(34, 4));
  } else if (header.height > 0) {
    const std::uint64_t row_bits = header.width * reader.number(short_header ? 24 : 28, 2);
    const std::uint64_t padded_row = (row_bits + 31) / 32 * 4;
    reader.require(pixels_start + padded_row * (header.height - 1), (row_bits + 7) / 8);
  }
  return header;
}

ImageHeader read_tiff_header(Bytes file) {
  const TiffDirectory directory(file);
  directory.require_blocks(TiffTag::kStripOffsets, TiffTag::kStripByteCounts);
  directory.require_blocks(TiffTag::kTileOffsets, TiffTag::kTileByteCounts);
  // Libraries allocate a whole tile, however small the picture is.
  require_within_pixel_limit(directory.first_value(TiffTag::kTileWidth),
                             directory.first_value(TiffTag::kTileHeight));
  ImageHeader header{.format = Format::kTiff,
                     .width = directory.first_value(TiffTag::kWidth),
                     .height = directory.first_value(TiffTag::kHeight),
                     .orientation = directory.orientation()};
  read_tiff_samples(directory, header);
  return header;
}

}  // namespace funnel::image
