// Image files for the decoders' tests. As far as possible they are written byte by byte, or by
// stb_image_write, which shares no code with the libraries that read them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "support/stage_fixture.hpp"

namespace funnel::test {

std::string big_endian(std::uint64_t value, int width);
std::string little_endian(std::uint64_t value, int width);

// Baseline, at quality 100.
std::string jpeg_file(const Data& image);
// Puts a segment right after the start marker.
std::string with_jpeg_segment(const std::string& jpeg, char marker, const std::string& content);

enum class JpegKind { kGrey, kCmyk, kYcck, kProgressive, kRestarts };
// 32 x 32 pixels that all have these samples: grey, RGB, or CMYK with 255 for no ink.
std::string flat_jpeg_file(JpegKind kind, const std::vector<std::uint8_t>& samples);

struct JpegLayout {
  int luma_across = 2;  // blocks for each block of chroma
  int luma_down = 2;
  int quality = 90;
  int restart_interval = 0;
  bool own_codes = false;
  bool grey = false;
  bool progressive = false;
};
std::string jpeg_file(const Data& image, const JpegLayout& layout);
// Where each run of compressed data ends: at a restart marker, or at the marker after its scan.
std::vector<std::size_t> ends_of_jpeg_data(const std::string& jpeg);
// Puts the bytes at each of those places.
std::string padded_jpeg(std::string jpeg, const std::string& padding);

enum class PngColour { kGrey = 0, kRgb = 2, kPalette = 3, kGreyAlpha = 4, kRgba = 6 };
struct PngFile {
  std::uint32_t width;
  std::uint32_t height;
  int bits;
  PngColour colour;
  std::vector<std::uint8_t> samples;
  // Types and contents, to go before the pixels.
  std::vector<std::pair<std::string, std::string>> chunks;

  static PngFile of(const Data& image);
  [[nodiscard]] std::string bytes() const;
};

// Lossless. With EXIF data, it is in the extended format.
std::string webp_file(const Data& image, const std::string& exif = "");
std::string lossy_webp_file(const Data& image);
std::string bmp_file(const Data& image);

// One row of pixels.
struct BmpRow {
  int width;
  int bits;
  std::string row;
  int header_bytes = 40;             // 12 for OS/2's
  std::vector<std::string> palette;  // each colour's blue, green and red
  std::string masks;
  int gap = 0;  // before the pixels

  [[nodiscard]] std::string bytes() const;
};

enum class TiffKind { kLittleEndian, kBigEndian, kBigTiff };
using TiffTags = std::map<int, std::vector<std::uint64_t>>;
inline constexpr int kTiffPhotometric = 262;
inline constexpr int kTiffPlanes = 284;
inline constexpr int kTiffExtraSamples = 338;
inline constexpr int kTiffSampleFormat = 339;
// Uncompressed, with the directory before the pixels.
struct TiffFile {
  int width;
  int height;
  std::vector<std::uint8_t> samples;
  int channels = 3;  // the last of two or four is alpha
  int bits = 8;
  int orientation = 1;
  TiffKind kind = TiffKind::kLittleEndian;
  int tile = 0;         // the side of a tile, or 0 for one strip
  TiffTags other_tags;  // these replace the usual ones

  static TiffFile of(const Data& image, int orientation = 1,
                     TiffKind kind = TiffKind::kLittleEndian);
  [[nodiscard]] std::string bytes() const;
};

// Without JPEG's "Exif" prefix.
std::string exif_data(int orientation, TiffKind kind = TiffKind::kBigEndian);

}  // namespace funnel::test
