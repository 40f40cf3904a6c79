#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "prepare/formats.hpp"

namespace funnel::prepare {

namespace {

constexpr std::size_t kPngSignatureBytes = 8;

// libpng's frames own nothing, so an exception can pass through them.
[[noreturn]] void skip_png(png_structp /*png*/, png_const_charp message) {
  image::skip_undecodable(image::Format::kPng, message);
}

void ignore_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

struct PngPair {
  PngPair() = default;
  ~PngPair() {
    png_destroy_read_struct(&reader, &read_info, nullptr);
    png_destroy_write_struct(&writer, &write_info);
  }
  PngPair(const PngPair&) = delete;
  PngPair& operator=(const PngPair&) = delete;

  png_structp reader =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, skip_png, ignore_png_warning);
  png_infop read_info = png_create_info_struct(reader);
  png_structp writer =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, skip_png, ignore_png_warning);
  png_infop write_info = png_create_info_struct(writer);
};

Sample sample_of_png(const PngPair& png) {
  const int bits = png_get_bit_depth(png.reader, png.read_info);
  // Without a palette, tRNS makes one exact colour transparent.
  const bool has_codes = bits < 8 || png_get_valid(png.reader, png.read_info, PNG_INFO_tRNS) != 0 ||
                         png_get_color_type(png.reader, png.read_info) == PNG_COLOR_TYPE_PALETTE;
  return has_codes ? Sample::kCode : bits == 8 ? Sample::kByte : Sample::kWord;
}

void use_native_byte_order(png_structp png) {
  if (std::endian::native == std::endian::little) {
    png_set_swap(png);
  }
}

Raster read_png_samples(const PngPair& png, image::Bytes unread) {
  png_set_read_fn(png.reader, &unread, [](png_structp reader, png_bytep target, std::size_t count) {
    image::Bytes& rest = *static_cast<image::Bytes*>(png_get_io_ptr(reader));
    if (count > rest.size()) {
      png_error(reader, "the file ends before the image does");
    }
    std::copy_n(rest.begin(), count, target);
    rest = rest.subspan(count);
  });
  png_read_info(png.reader, png.read_info);
  use_native_byte_order(png.reader);
  const int passes = png_set_interlace_handling(png.reader);
  png_read_update_info(png.reader, png.read_info);
  Raster raster(png_get_image_width(png.reader, png.read_info),
                png_get_image_height(png.reader, png.read_info),
                std::uint64_t{png_get_channels(png.reader, png.read_info)} *
                    png_get_bit_depth(png.reader, png.read_info),
                sample_of_png(png));
  for (int pass = 0; pass < passes; ++pass) {
    for (std::uint64_t y = 0; y < raster.height; ++y) {
      png_read_row(png.reader, raster.row(y), nullptr);
    }
  }
  return raster;
}

std::string encode_png(const PngPair& png, const Raster& small) {
  std::string made;
  png_set_write_fn(
      png.writer, &made,
      [](png_structp writer, png_bytep bytes, std::size_t count) {
        static_cast<std::string*>(png_get_io_ptr(writer))->append(image::as_text({bytes, count}));
      },
      [](png_structp) {});
  png_set_IHDR(png.writer, png.write_info, small.width, small.height,
               png_get_bit_depth(png.reader, png.read_info),
               png_get_color_type(png.reader, png.read_info), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  int count = 0;
  if (png_colorp palette = nullptr;
      png_get_PLTE(png.reader, png.read_info, &palette, &count) != 0) {
    png_set_PLTE(png.writer, png.write_info, palette, count);
  }
  png_write_info(png.writer, png.write_info);
  use_native_byte_order(png.writer);
  for (std::uint64_t y = 0; y < small.height; ++y) {
    png_write_row(png.writer, small.row(y));
  }
  // A class such as 255, for "ignore", often lies beyond the palette.
  png_set_check_for_invalid_index(png.writer, -1);
  png_write_end(png.writer, nullptr);
  return made;
}

// Calls visit(type, whole chunk).
template <typename Visit>
void for_each_chunk(std::string_view file, const Visit& visit) {
  const image::ByteReader reader({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()},
                                 image::ByteReader::Order::kBigEndian);
  std::string_view chunk = file.substr(0, kPngSignatureBytes);
  for (std::size_t start = chunk.size(); chunk.substr(4, 4) != "IEND"; start += chunk.size()) {
    chunk = image::as_text(reader.slice(start, reader.number(start, 4) + 12));
    visit(chunk.substr(4, 4), chunk);
  }
}

// Loaders differ in which chunks they heed, and in whether they look behind the pixels. So the
// source's chunks stay in their places. Text may hold an orientation too.
std::string with_chunks_of(std::string_view source, std::string_view encoded) {
  constexpr std::array<std::string_view, 13> kKept{"PLTE", "tRNS", "gAMA", "cHRM", "sRGB",
                                                   "iCCP", "cICP", "sBIT", "eXIf", "tEXt",
                                                   "zTXt", "iTXt", "IEND"};
  std::string made(source.substr(0, kPngSignatureBytes));
  std::string pixels;
  for_each_chunk(encoded, [&](std::string_view type, std::string_view chunk) {
    made += type == "IHDR" ? chunk : "";
    pixels += type == "IDAT" ? chunk : "";
  });
  for_each_chunk(source, [&](std::string_view type, std::string_view chunk) {
    if (type == "IDAT") {
      made += std::exchange(pixels, "");
    } else if (std::ranges::find(kKept, type) != kKept.end()) {
      made += chunk;
    }
  });
  return made;
}

}  // namespace

std::string resize_png(image::Bytes file, Shrinker& shrinker) {
  const PngPair png;
  if (png.read_info == nullptr || png.write_info == nullptr) {
    throw std::bad_alloc();
  }
  const Raster small = shrinker.shrink(read_png_samples(png, file));
  return with_chunks_of(image::as_text(file), encode_png(png, small));
}

}  // namespace funnel::prepare
