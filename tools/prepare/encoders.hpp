#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "image/formats/image_header.hpp"

namespace funnel::prepare {

// Packed rows of 8-bit samples.
struct Picture {
  std::uint8_t* pixels;
  int width;
  int height;
  int channels;  // 3 for RGB; JPEG and PNG also take 1, for grey

  [[nodiscard]] std::size_t row_bytes() const { return static_cast<std::size_t>(width) * channels; }
  [[nodiscard]] std::uint8_t* row(std::size_t y) const { return pixels + (y * row_bytes()); }
};

// Makes grey pixels of RGB ones, in place.
void keep_first_channel(std::span<std::uint8_t> rgb);

// The same pixels and metadata, from the same coefficients. Throws Skip for a damaged file.
std::string as_baseline_jpeg(image::Bytes progressive);

// The quality is for JPEG and WebP. Throws Skip if the format's library refuses.
std::string encode(const Picture& picture, image::Format format, int quality);

}  // namespace funnel::prepare
