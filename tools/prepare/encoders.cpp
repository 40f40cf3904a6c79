#include "prepare/encoders.hpp"

#include <png.h>
#include <webp/encode.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "funnel/cpp/context.hpp"
#include "prepare/memory_tiff.hpp"

namespace funnel::prepare {

namespace {

// A small picture has colour detail in every pixel: at 128, halving it costs 3 dB.
constexpr int kLeastSideForHalfChroma = 256;

[[noreturn]] void skip_unencodable(const std::string& format, const std::string& cause) {
  throw Skip("cannot encode it as " + format + ": " + cause);
}

[[noreturn]] void skip_jpeg(j_common_ptr failed) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  failed->err->format_message(failed, message.data());
  skip_unencodable("JPEG", message.data());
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

std::string encode_jpeg(const Picture& picture, int quality) {
  JpegOutput output;
  jpeg_compress_struct& jpeg = output.jpeg;
  jpeg.image_width = picture.width;
  jpeg.image_height = picture.height;
  jpeg.input_components = picture.channels;
  jpeg.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  if (std::min(picture.width, picture.height) < kLeastSideForHalfChroma) {
    jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
  }
  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < picture.height; ++y) {
    JSAMPROW row = picture.row(y);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  return output.finish();
}

std::string encode_png(const Picture& picture) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = picture.width;
  png.height = picture.height;
  png.format = picture.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size, 0, picture.pixels, 0, nullptr) == 0) {
    skip_unencodable("PNG", png.message);
  }
  file.resize(size);
  return file;
}

std::string encode_webp(const Picture& picture, int quality) {
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeRGB(picture.pixels, picture.width, picture.height,
                                         picture.width * 3, static_cast<float>(quality), &bytes);
  const std::unique_ptr<void, void (*)(void*)> free_at_exit(bytes, WebPFree);
  if (size == 0) {
    skip_unencodable("WebP", "libwebp failed");
  }
  return {reinterpret_cast<const char*>(bytes), size};
}

std::string encode_bmp(const Picture& picture) {
  constexpr std::uint64_t kHeaderBytes = 54;
  const std::uint64_t padded_row = (picture.row_bytes() + 3) / 4 * 4;
  const std::uint64_t width = picture.width;
  const std::uint64_t height = picture.height;
  constexpr std::uint64_t kOnePlaneOf24Bits = 0x0018'0001;
  std::string file = "BM";
  for (const std::uint64_t field :
       std::array<std::uint64_t, 13>{kHeaderBytes + (padded_row * height), 0, kHeaderBytes, 40,
                                     width, height, kOnePlaneOf24Bits}) {
    for (unsigned shift = 0; shift < 32; shift += 8) {
      file += static_cast<char>(field >> shift);
    }
  }
  // From the bottom up, and blue first.
  for (std::uint64_t y = height; y-- > 0;) {
    for (const std::uint8_t* rgb = picture.row(y); rgb != picture.row(y + 1); rgb += 3) {
      file.append({static_cast<char>(rgb[2]), static_cast<char>(rgb[1]), static_cast<char>(*rgb)});
    }
    file.append(padded_row - picture.row_bytes(), '\0');
  }
  return file;
}

std::string encode_tiff(const Picture& picture) {
  const MemoryTiff tiff;
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, picture.width},
                                   {TIFFTAG_IMAGELENGTH, picture.height},
                                   {TIFFTAG_ROWSPERSTRIP, picture.height},
                                   {TIFFTAG_BITSPERSAMPLE, 8},
                                   {TIFFTAG_SAMPLESPERPIXEL, 3},
                                   {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}}) {
    TIFFSetField(tiff.get(), tag, value);
  }
  const auto bytes = static_cast<tmsize_t>(picture.row_bytes() * picture.height);
  if (TIFFWriteEncodedStrip(tiff.get(), 0, picture.pixels, bytes) != bytes) {
    skip_unencodable("TIFF", "libtiff failed");
  }
  return tiff.content();
}

}  // namespace

void keep_first_channel(std::span<std::uint8_t> rgb) {
  for (std::size_t pixel = 0; pixel < rgb.size() / 3; ++pixel) {
    rgb[pixel] = rgb[3 * pixel];
  }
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

std::string encode(const Picture& picture, image::Format format, int quality) {
  switch (format) {
    case image::Format::kJpeg:
      return encode_jpeg(picture, quality);
    case image::Format::kPng:
      return encode_png(picture);
    case image::Format::kWebp:
      return encode_webp(picture, quality);
    case image::Format::kBmp:
      return encode_bmp(picture);
    case image::Format::kTiff:
      break;
  }
  return encode_tiff(picture);
}

}  // namespace funnel::prepare
