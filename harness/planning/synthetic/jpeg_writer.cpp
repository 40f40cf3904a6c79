#include "planning/synthetic/jpeg_writer.hpp"

#include <array>
#include <cstdio>
#include <memory>
#include <string>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "base/error.hpp"

namespace funnel::synthetic {

namespace {

constexpr int kQuality = 90;

// libjpeg's own handler would exit. Its frames own nothing, so an exception can pass through them.
[[noreturn]] void throw_error(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw Error(ErrorKind::failed, std::string("cannot encode a JPEG: ") + message.data());
}

// Unlike jpeg_mem_dest, it leaves nothing to free when encoding stops half way.
struct VectorDestination : jpeg_destination_mgr {
  std::vector<std::uint8_t> bytes;

  VectorDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr jpeg) { of(jpeg).grow(); };
    empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
      of(jpeg).grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr jpeg) {
      of(jpeg).bytes.resize(of(jpeg).bytes.size() - jpeg->dest->free_in_buffer);
    };
  }

  static VectorDestination& of(j_compress_ptr jpeg) {
    return *static_cast<VectorDestination*>(jpeg->dest);
  }

  void grow() {
    const std::size_t filled = bytes.size();
    free_in_buffer = 65536;
    bytes.resize(filled + free_in_buffer);
    next_output_byte = &bytes[filled];
  }
};

}  // namespace

std::vector<std::uint8_t> write_jpeg(int width, int height, const RowPainter& paint_row) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = throw_error;
  jpeg_create_compress(&jpeg);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> destroy_at_exit(
      &jpeg, jpeg_destroy_compress);

  VectorDestination destination;
  jpeg.dest = &destination;
  jpeg.image_width = static_cast<JDIMENSION>(width);
  jpeg.image_height = static_cast<JDIMENSION>(height);
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_YCbCr;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, kQuality, TRUE);
  // The only transform whose results do not depend on the processor.
  jpeg.dct_method = JDCT_ISLOW;

  jpeg_start_compress(&jpeg, TRUE);
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * 3);
  for (int y = 0; y < height; ++y) {
    paint_row(y, pixels);
    JSAMPROW row = pixels.data();
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  return std::move(destination.bytes);
}

}  // namespace funnel::synthetic
