// What a file's structure says, read without decoding. Every back end starts here, so that all
// refuse the same files in the same words, before a library allocates or prints anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

enum class Format { kJpeg, kPng, kWebp, kBmp, kTiff };

inline constexpr int kUpright = 1;
inline constexpr std::string_view kJpegXmpPrefix{"http://ns.adobe.com/xap/1.0/\0", 29};

struct ImageHeader {
  Format format = Format::kJpeg;
  std::uint64_t width = 0;  // as stored, before the orientation applies
  std::uint64_t height = 0;
  int orientation = kUpright;  // EXIF's numbering, 1 to 8
  bool grey = false;           // known only of JPEG and PNG
  bool inks = false;           // a JPEG in CMYK
  bool animated = false;       // known only of PNG
  bool progressive = false;    // known only of JPEG
  // These two are known only of JPEG and WebP. Funnel's decoders go by EXIF alone.
  bool has_exif_orientation = false;
  int xmp_orientation = kUpright;
  std::string_view not_rgb;  // why a sound file cannot be decoded to RGB, or empty
};

// By the signature alone.
std::optional<Format> format_of_file(Bytes file);

// Throws Skip for a file that is empty, cut short, too large or of another format.
ImageHeader inspect_image(Bytes file);

// Throws Skip, with the size and the limit.
void require_within_pixel_limit(std::uint64_t width, std::uint64_t height);

// Throws Skip for a file that its library refuses.
[[noreturn]] void skip_undecodable(Format format, const std::string& detail);

}  // namespace funnel::image
