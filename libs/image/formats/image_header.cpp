#include "image/formats/image_header.hpp"

#include <string_view>

#include "funnel/cpp/context.hpp"
#include "image/formats/format_headers.hpp"

namespace funnel::image {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kMaxMegapixels = 256;

struct KnownFormat {
  Format format;
  const char* name;
  bool (*matches)(std::string_view file);
  ImageHeader (*read_header)(Bytes file);
};

constexpr KnownFormat kKnownFormats[] = {
    {Format::kJpeg, "JPEG", [](std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); },
     read_jpeg_header},
    {Format::kPng, "PNG",
     [](std::string_view file) { return file.starts_with("\x89PNG\r\n\x1A\n"); }, read_png_header},
    {Format::kWebp, "WebP",
     [](std::string_view file) {
       return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP";
     },
     read_webp_header},
    // Text can start with "BM" too, but lacks the zeros at the top of the header's size.
    {Format::kBmp, "BMP",
     [](std::string_view file) {
       return file.size() >= 18 && file.starts_with("BM") && file.substr(15, 3) == "\0\0\0"sv;
     },
     read_bmp_header},
    {Format::kTiff, "TIFF",
     [](std::string_view file) {
       return file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv) ||
              file.starts_with("II+\0"sv) || file.starts_with("MM\0+"sv);
     },
     read_tiff_header},
};

void check_size(const ImageHeader& header) {
  if (header.width == 0 || header.height == 0) {
    skip_undecodable(header.format, "its header gives no size");
  }
  require_within_pixel_limit(header.width, header.height);
}

ImageHeader inspect_as(const KnownFormat& known, Bytes file) {
  try {
    const ImageHeader header = known.read_header(file);
    check_size(header);
    return header;
  } catch (const PastEnd&) {
    throw Skip(std::string("truncated ") + known.name + ": the file ends before the image does");
  }
}

}  // namespace

std::optional<Format> format_of_file(Bytes file) {
  for (const KnownFormat& known : kKnownFormats) {
    if (known.matches(as_text(file))) {
      return known.format;
    }
  }
  return std::nullopt;
}

ImageHeader inspect_image(Bytes file) {
  if (file.empty()) {
    throw Skip("empty file");
  }
  for (const KnownFormat& known : kKnownFormats) {
    if (known.matches(as_text(file))) {
      return inspect_as(known, file);
    }
  }
  throw Skip("not a JPEG, PNG, WebP, BMP or TIFF image");
}

void require_within_pixel_limit(std::uint64_t width, std::uint64_t height) {
  if (height > 0 && width > kMaxMegapixels * 1'000'000 / height) {
    throw Skip("too large: " + std::to_string(width) + " x " + std::to_string(height) +
               " is over the limit of " + std::to_string(kMaxMegapixels) + " megapixels");
  }
}

void skip_undecodable(Format format, const std::string& detail) {
  std::string reason = "cannot decode this ";
  for (const KnownFormat& known : kKnownFormats) {
    if (known.format == format) {
      reason += known.name;
    }
  }
  throw Skip(reason + ": " + detail);
}

}  // namespace funnel::image
