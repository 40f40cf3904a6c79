// libjpeg-turbo has no call that says whether it uses SIMD, so this looks at the inverse DCT that
// it chooses for a tiny picture.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "image/codecs/codecs.hpp"

// It needs <cstdio> first.
// clang-format off
#include <jpeglib.h>
// clang-format on

namespace funnel::image {
namespace {

// How the library's private jpeg_inverse_dct has started since libjpeg 6b.
struct InverseDctStart {
  void* start_pass;
  void* method_of_first_component;
};

std::vector<unsigned char> one_pixel_jpeg() {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_width = info.image_height = 1;
  info.input_components = 1;
  info.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&info);
  jpeg_start_compress(&info, TRUE);
  // SIMD code may read past a row's end.
  std::array<JSAMPLE, 64> pixels{};
  JSAMPROW row = pixels.data();
  jpeg_write_scanlines(&info, &row, 1);
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::vector<unsigned char> file(data, data + size);
  std::free(data);
  return file;
}

}  // namespace

std::string jpeg_vector_instructions() {
  const void* const plain = dlsym(RTLD_DEFAULT, "jpeg_idct_islow");
  if (plain == nullptr) {
    return "";
  }
  const std::vector<unsigned char> file = one_pixel_jpeg();
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  info.dct_method = JDCT_ISLOW;
  jpeg_start_decompress(&info);
  const void* const chosen =
      reinterpret_cast<const InverseDctStart*>(info.idct)->method_of_first_component;
  jpeg_destroy_decompress(&info);
  return chosen == plain ? "none" : "SIMD";
}

}  // namespace funnel::image
