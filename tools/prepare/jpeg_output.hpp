// Each function throws Skip if libjpeg refuses.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "image/box.hpp"
#include "image/formats/image_header.hpp"

namespace funnel::prepare {

// From packed pixels, which it may change: CMYK if the source has inks, and else RGB. The file is
// grey if the source is, and has its orientation.
std::string encode_jpeg(std::span<std::uint8_t> pixels, image::Size size,
                        const image::ImageHeader& source, int quality);

// The same pixels and metadata, from the same coefficients.
std::string as_baseline_jpeg(image::Bytes progressive);

}  // namespace funnel::prepare
