// The table of tags at the head of a TIFF file. EXIF data has the same form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

enum class TiffTag : std::uint16_t {
  kWidth = 256,
  kHeight = 257,
  kBitsPerSample = 258,
  kPhotometric = 262,
  kStripOffsets = 273,
  kOrientation = 274,
  kSamplesPerPixel = 277,
  kStripByteCounts = 279,
  kPlanarConfiguration = 284,
  kTileWidth = 322,
  kTileHeight = 323,
  kTileOffsets = 324,
  kTileByteCounts = 325,
  kExtraSamples = 338,
  kSampleFormat = 339,
};

// Values of kExtraSamples.
inline constexpr std::uint64_t kMultipliedAlpha = 1;
inline constexpr std::uint64_t kPlainAlpha = 2;

// The first directory of a classic TIFF or a BigTIFF. Any member may throw PastEnd.
class TiffDirectory {
 public:
  explicit TiffDirectory(Bytes file);

  // 0 if the tag is missing.
  [[nodiscard]] std::uint64_t first_value(TiffTag tag) const;
  // Where the first value is in the file. Empty if the tag is missing.
  [[nodiscard]] Bytes first_field(TiffTag tag) const;
  // Upright if the tag is missing or out of range.
  [[nodiscard]] int orientation() const;
  // The samples of a pixel that give its colour: 1 for grey or a palette, 4 for inks, and else 3.
  [[nodiscard]] std::uint64_t colour_samples() const;
  // Checks that the file holds every block of pixels that the two tags list.
  void require_blocks(TiffTag offsets_tag, TiffTag sizes_tag) const;

 private:
  struct Values {
    std::uint64_t start = 0;
    std::uint64_t count = 0;
    std::size_t width = 0;
  };

  // An entry is a tag, a type, a count, and then the values if they fit, or else their offset.
  [[nodiscard]] std::uint64_t entry_start(std::uint64_t index) const {
    return entries_start_ + index * (4 + 2 * offset_width_);
  }
  [[nodiscard]] Values find(TiffTag tag) const;
  [[nodiscard]] std::uint64_t value(const Values& values, std::uint64_t index) const;

  ByteReader reader_;
  std::size_t offset_width_;
  std::uint64_t entries_start_ = 0;
  std::uint64_t entry_count_ = 0;
};

inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// With or without the prefix. Damaged EXIF data gives nothing: the pixels are still good.
std::optional<int> exif_orientation(Bytes exif);

}  // namespace funnel::image
