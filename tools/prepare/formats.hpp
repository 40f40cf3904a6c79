// Each function resizes a file of one format, and keeps its mode, depth, palette and orientation.
// Each throws Skip for a file that it cannot take.
#pragma once

#include <string>

#include "image/formats/image_header.hpp"
#include "prepare/shrinker.hpp"

namespace funnel::prepare {

std::string resize_png(image::Bytes file, Shrinker& shrinker);
std::string resize_tiff(image::Bytes file, Shrinker& shrinker);
std::string resize_bmp(image::Bytes file, const image::ImageHeader& header, Shrinker& shrinker);
std::string resize_webp(image::Bytes file, const image::ImageHeader& header, Shrinker& shrinker,
                        int quality);

}  // namespace funnel::prepare
