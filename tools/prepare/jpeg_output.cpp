#include "prepare/jpeg_output.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "funnel/cpp/context.hpp"
#include "image/formats/tiff_directory.hpp"
#include "prepare/orientation.hpp"

namespace funnel::prepare {

namespace {

// A small picture has colour detail in every pixel: at 128, halving it costs 3 dB.
constexpr int kLeastSideForHalfChroma = 256;

[[noreturn]] void skip_jpeg(j_common_ptr failed) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  failed->err->format_message(failed, message.data());
  throw Skip(std::string("cannot encode it as JPEG: ") + message.data());
}

class JpegOutput {
 public:
  JpegOutput() {
    jpeg.err = jpeg_std_error(&errors_);
    // libjpeg's frames own nothing, so an exception can pass through them.
    errors_.error_exit = skip_jpeg;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes_, &size_);
  }
  ~JpegOutput() { jpeg_destroy_compress(&jpeg); }
  JpegOutput(const JpegOutput&) = delete;
  JpegOutput& operator=(const JpegOutput&) = delete;

  std::string finish() {
    jpeg_finish_compress(&jpeg);
    const std::unique_ptr<void, void (*)(void*)> free_at_exit(bytes_, std::free);
    return {reinterpret_cast<const char*>(bytes_), size_};
  }

  jpeg_compress_struct jpeg{};

 private:
  jpeg_error_mgr errors_{};
  unsigned char* bytes_ = nullptr;
  unsigned long size_ = 0;
};

void write_metadata(jpeg_compress_struct& jpeg, std::string_view prefix, std::string content) {
  if (!content.empty()) {
    content.insert(0, prefix);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(content.data()),
                      content.size());
  }
}

}  // namespace

std::string encode_jpeg(std::span<std::uint8_t> pixels, image::Size size,
                        const image::ImageHeader& source, int quality) {
  for (std::size_t pixel = 0; source.grey && pixel < pixels.size() / 3; ++pixel) {
    pixels[pixel] = pixels[3 * pixel];
  }
  JpegOutput output;
  jpeg_compress_struct& jpeg = output.jpeg;
  jpeg.image_width = size.width;
  jpeg.image_height = size.height;
  jpeg.input_components = source.grey ? 1 : source.inks ? 4 : 3;
  jpeg.in_color_space = source.grey ? JCS_GRAYSCALE : source.inks ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  if (std::min(size.width, size.height) < kLeastSideForHalfChroma) {
    jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
  }
  jpeg_start_compress(&jpeg, TRUE);
  write_metadata(jpeg, image::kExifPrefix, orientation_exif(source));
  write_metadata(jpeg, image::kJpegXmpPrefix, orientation_xmp(source));
  for (std::size_t y = 0; y < jpeg.image_height; ++y) {
    JSAMPROW row = &pixels[y * jpeg.image_width * jpeg.input_components];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  return output.finish();
}

std::string as_baseline_jpeg(image::Bytes progressive) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct input{};
  input.err = jpeg_std_error(&errors);
  errors.error_exit = skip_jpeg;
  // A warning means that libjpeg made up some of the picture.
  errors.output_message = skip_jpeg;
  jpeg_create_decompress(&input);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> destroy_at_exit(
      &input, jpeg_destroy_decompress);
  jpeg_mem_src(&input, progressive.data(), progressive.size());
  constexpr unsigned kWholeMarker = 0xffff;
  jpeg_save_markers(&input, JPEG_COM, kWholeMarker);
  for (int marker = JPEG_APP0; marker < JPEG_APP0 + 16; ++marker) {
    jpeg_save_markers(&input, marker, kWholeMarker);
  }
  jpeg_read_header(&input, TRUE);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(&input);

  JpegOutput output;
  jpeg_copy_critical_parameters(&input, &output.jpeg);
  output.jpeg.optimize_coding = TRUE;
  // The file's own are copied.
  output.jpeg.write_JFIF_header = output.jpeg.write_Adobe_marker = FALSE;
  jpeg_write_coefficients(&output.jpeg, coefficients);
  for (jpeg_saved_marker_ptr marker = input.marker_list; marker != nullptr; marker = marker->next) {
    // That one points at further pictures after this one, which are left out.
    if (!image::as_text({marker->data, marker->data_length}).starts_with("MPF")) {
      jpeg_write_marker(&output.jpeg, marker->marker, marker->data, marker->data_length);
    }
  }
  return output.finish();
}

}  // namespace funnel::prepare
