#include "image/formats/tiff_directory.hpp"

#include <algorithm>

#include "image/formats/image_header.hpp"

namespace funnel::image {
namespace {

constexpr std::uint64_t kBigTiffVersion = 43;

// The bytes in one value of a TIFF type, or 0 if it is not a whole number.
std::size_t integer_width(std::uint64_t type) {
  switch (type) {
    case 1:  // BYTE
      return 1;
    case 3:  // SHORT
    case 8:  // SSHORT
      return 2;
    case 4:  // LONG
    case 9:  // SLONG
      return 4;
    case 16:  // LONG8
      return 8;
    default:
      return 0;
  }
}

}  // namespace

TiffDirectory::TiffDirectory(Bytes file)
    : reader_(file, as_text(file).starts_with("MM") ? ByteReader::Order::kBigEndian
                                                    : ByteReader::Order::kLittleEndian),
      offset_width_(reader_.number(2, 2) == kBigTiffVersion ? 8 : 4) {
  const std::uint64_t start = reader_.number(offset_width_, offset_width_);
  const std::size_t count_width = offset_width_ == 8 ? 8 : 2;
  entry_count_ = reader_.number(start, count_width);
  entries_start_ = start + count_width;
}

std::uint64_t TiffDirectory::first_value(TiffTag tag) const {
  const Values values = find(tag);
  return values.count == 0 ? 0 : value(values, 0);
}

Bytes TiffDirectory::first_field(TiffTag tag) const {
  const Values values = find(tag);
  return values.count == 0 ? Bytes() : reader_.slice(values.start, values.width);
}

int TiffDirectory::orientation() const {
  const std::uint64_t found = first_value(TiffTag::kOrientation);
  return found >= 1 && found <= 8 ? static_cast<int>(found) : kUpright;
}

std::uint64_t TiffDirectory::colour_samples() const {
  if (first_field(TiffTag::kPhotometric).empty()) {  // libtiff then goes by their number
    return first_value(TiffTag::kSamplesPerPixel) < 3 ? 1 : 3;
  }
  switch (first_value(TiffTag::kPhotometric)) {
    case 0:  // grey, where 0 is white
    case 1:  // grey
    case 3:  // palette
      return 1;
    case 5:  // inks
      return 4;
    default:
      return 3;
  }
}

void TiffDirectory::require_blocks(TiffTag offsets_tag, TiffTag sizes_tag) const {
  const Values offsets = find(offsets_tag);
  const Values sizes = find(sizes_tag);
  for (std::uint64_t block = 0; block < std::min(offsets.count, sizes.count); ++block) {
    reader_.require(value(offsets, block), value(sizes, block));
  }
}

TiffDirectory::Values TiffDirectory::find(TiffTag tag) const {
  for (std::uint64_t index = 0; index < entry_count_; ++index) {
    const std::uint64_t entry = entry_start(index);
    const std::size_t width = integer_width(reader_.number(entry + 2, 2));
    if (reader_.number(entry, 2) == static_cast<std::uint64_t>(tag) && width != 0) {
      const std::uint64_t count = reader_.number(entry + 4, offset_width_);
      const std::uint64_t field = entry + 4 + offset_width_;
      const bool fits = count <= offset_width_ / width;
      return {fits ? field : reader_.number(field, offset_width_), count, width};
    }
  }
  return {};
}

std::uint64_t TiffDirectory::value(const Values& values, std::uint64_t index) const {
  return reader_.number(values.start + index * values.width, values.width);
}

std::optional<int> exif_orientation(Bytes exif) {
  if (as_text(exif).starts_with(kExifPrefix)) {
    exif = exif.subspan(kExifPrefix.size());
  }
  try {
    const TiffDirectory directory(exif);
    return directory.first_field(TiffTag::kOrientation).empty()
               ? std::nullopt
               : std::optional(directory.orientation());
  } catch (const PastEnd&) {
    return std::nullopt;
  }
}

}  // namespace funnel::image
