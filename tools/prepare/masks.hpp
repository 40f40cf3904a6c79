// Resizes masks by nearest neighbour, and keeps their format, mode, depth and palette.
// Each function throws Skip for a file that it cannot take.
#pragma once

#include <string>

#include "image/formats/image_header.hpp"
#include "prepare/raster.hpp"

namespace funnel::prepare {

std::string resize_mask(image::Bytes file, const image::ImageHeader& header, const Target& target);

std::string resize_png_mask(image::Bytes file, const Target& target);
std::string resize_tiff_mask(image::Bytes file, const Target& target);

}  // namespace funnel::prepare
