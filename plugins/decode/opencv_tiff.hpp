#pragma once

#include "image/formats/byte_reader.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

// The file, or a copy in scratch with other tags, from which OpenCV reads the colours as they are
// stored, in rows of this width. Throws Skip.
Bytes tiff_for_opencv(Bytes tiff, int width, Scratch<>& scratch);

}  // namespace funnel::image
