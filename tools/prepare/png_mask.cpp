#include <png.h>

#include <algorithm>

#include "prepare/masks.hpp"

namespace funnel::prepare {

namespace {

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
  const int passes = png_set_interlace_handling(png.reader);
  png_read_update_info(png.reader, png.read_info);
  Raster raster(png_get_image_width(png.reader, png.read_info),
                png_get_image_height(png.reader, png.read_info),
                std::uint64_t{png_get_channels(png.reader, png.read_info)} *
                    png_get_bit_depth(png.reader, png.read_info));
  for (int pass = 0; pass < passes; ++pass) {
    for (std::uint64_t y = 0; y < raster.height; ++y) {
      png_read_row(png.reader, raster.row(y), nullptr);
    }
  }
  return raster;
}

}  // namespace

std::string resize_png_mask(image::Bytes file, const Target& target) {
  const PngPair png;
  if (png.read_info == nullptr || png.write_info == nullptr) {
    throw std::bad_alloc();
  }
  const Raster small = nearest_neighbours(read_png_samples(png, file), target);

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
  png_bytep alphas = nullptr;
  if (png_color_16p colour = nullptr;
      png_get_tRNS(png.reader, png.read_info, &alphas, &count, &colour) != 0) {
    png_set_tRNS(png.writer, png.write_info, alphas, count, colour);
  }
  png_write_info(png.writer, png.write_info);
  for (std::uint64_t y = 0; y < small.height; ++y) {
    png_write_row(png.writer, small.row(y));
  }
  // A class such as 255, for "ignore", often lies beyond the palette.
  png_set_check_for_invalid_index(png.writer, -1);
  png_write_end(png.writer, nullptr);
  return made;
}

}  // namespace funnel::prepare
