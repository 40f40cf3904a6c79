#include <png.h>

#include <array>
#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <new>

#include "image/codecs/codecs.hpp"

namespace funnel::image {
namespace {

// libpng's simplified interface would apply gamma and blend the alpha channel in; Pillow does
// neither.
class PngReader {
 public:
  explicit PngReader(Bytes file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  // An error jumps back to the top, so nothing from there on may need a destructor.
  void read(const DecodePlan& plan, std::span<std::uint8_t> rgb) {
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    if (setjmp(png_jmpbuf(png_)) != 0) {
      skip_undecodable(Format::kPng, message_.data());
    }
    png_set_read_fn(png_, this, supply);
    png_read_info(png_, info_);
    require_planned_size(plan, png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < plan.height; ++y) {
        png_read_row(png_, &rgb[y * plan.row_bytes()], nullptr);
      }
    }
  }

 private:
  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep target, std::size_t count) {
    Bytes& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) {
      png_error(png, "the file ends before the image does");
    }
    std::memcpy(target, unread.data(), count);
    unread = unread.subspan(count);
  }

  std::array<char, 200> message_{};
  Bytes unread_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

void decode_png(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  PngReader(file).read(plan, rgb);
}

}  // namespace funnel::image
