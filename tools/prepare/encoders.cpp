#include "prepare/encoders.hpp"

#include <png.h>
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>
#include <webp/encode.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

// After <cstdio>, which it needs but does not include.
#include <jpeglib.h>

#include "funnel/cpp/context.hpp"
#include "util/files.hpp"

namespace funnel::prepare {

namespace {

// A small picture has colour detail in every pixel: at 128, halving it costs 3 dB.
constexpr int kLeastSideForHalfChroma = 256;

[[noreturn]] void skip_unencodable(const std::string& format, const std::string& cause) {
  throw Skip("cannot encode it as " + format + ": " + cause);
}

std::string encode_jpeg(const Picture& picture, int quality) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  // libjpeg's frames own nothing, so an exception can pass through them.
  errors.error_exit = [](j_common_ptr failed) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    failed->err->format_message(failed, message.data());
    skip_unencodable("JPEG", message.data());
  };
  jpeg_create_compress(&jpeg);
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> destroy_at_exit(
      &jpeg, jpeg_destroy_compress);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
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
  jpeg_finish_compress(&jpeg);
  const std::unique_ptr<void, void (*)(void*)> free_at_exit(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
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
  // libtiff seeks as it writes, and closes the descriptor.
  const int memory = memfd_create("tiff", MFD_CLOEXEC);
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFFdOpen(memory, "image", "w"), TIFFClose);
  if (!tiff) {
    close(memory);
    skip_unencodable("TIFF", "libtiff cannot start a file");
  }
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
  if (TIFFWriteEncodedStrip(tiff.get(), 0, picture.pixels, bytes) != bytes ||
      TIFFFlush(tiff.get()) == 0) {
    skip_unencodable("TIFF", "libtiff failed");
  }
  std::string file(lseek(memory, 0, SEEK_END), '\0');
  if (pread(memory, file.data(), file.size(), 0) != std::ssize(file)) {
    skip_unencodable("TIFF", errno_text());
  }
  return file;
}

}  // namespace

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
