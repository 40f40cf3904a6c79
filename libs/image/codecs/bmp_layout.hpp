// stb_image misreads OS/2's palettes, some later headers and a gap before the pixels, and leaves
// the colours past the end of a short palette unset.
#pragma once

#include <cstdint>
#include <vector>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

// The file, if it has none of those, or else the same picture in copy, with a 40-byte header, a
// full palette and no gap. Throws Skip.
Bytes in_plain_bmp_layout(Bytes file, std::vector<std::uint8_t>& copy);

}  // namespace funnel::image
