// Metadata that says how a picture is turned, and nothing else. A camera's own is often larger than
// the resized picture.
#pragma once

#include <string>

#include "image/formats/image_header.hpp"

namespace funnel::prepare {

// Each is empty where the source's says nothing, or EXIF's says upright. Neither has a prefix.
std::string orientation_exif(const image::ImageHeader& header);
// Pillow goes by this one where EXIF has none.
std::string orientation_xmp(const image::ImageHeader& header);

}  // namespace funnel::prepare
