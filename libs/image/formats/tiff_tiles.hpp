#pragma once

#include "image/formats/byte_reader.hpp"
#include "image/formats/decode_plan.hpp"

namespace funnel::image {

// libtiff 4.5's RGBA reader scrambles a tile that the right edge cuts, if the picture is grey or
// has a palette and a pixel takes several bytes. Such a picture is read to the end of its tiles,
// and then cropped. This gives the width to read, or throws Skip.
int tiff_reading_width(Bytes tiff, const DecodePlan& plan);

}  // namespace funnel::image
