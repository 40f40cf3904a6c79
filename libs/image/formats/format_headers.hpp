// One reader for each format. Each is given a file with that format's signature, and throws
// PastEnd if the file is shorter than its own structure says.
#pragma once

#include "image/formats/byte_reader.hpp"
#include "image/formats/image_header.hpp"

namespace funnel::image {

ImageHeader read_jpeg_header(Bytes file);
ImageHeader read_png_header(Bytes file);
ImageHeader read_webp_header(Bytes file);
ImageHeader read_bmp_header(Bytes file);
ImageHeader read_tiff_header(Bytes file);

}  // namespace funnel::image
