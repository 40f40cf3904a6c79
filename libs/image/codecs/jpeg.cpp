// Uses libjpeg-turbo's libjpeg interface: unlike the TurboJPEG one, it says which warning occurred,
// and so tells lost pixels from harmless quirks.
#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <new>

#include "image/codecs/codecs.hpp"
#include "image/codecs/unused_jpeg_bytes.hpp"

// These need <cstdio>, and each other, in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace funnel::image {
namespace {

// libjpeg carries on after these, with made-up pixels.
bool loses_pixels(int warning) {
#ifdef D_ARITH_CODING_SUPPORTED
  if (warning == JWRN_ARITH_BAD_CODE) {
    return true;
  }
#endif
  return warning == JWRN_JPEG_EOF || warning == JWRN_HIT_MARKER || warning == JWRN_HUFF_BAD_CODE ||
         warning == JWRN_MUST_RESYNC;
}

// JPEG stores CMYK inverted, as Adobe's programs write it: 255 is no ink.
void cmyk_to_rgb(Bytes cmyk, std::uint8_t* rgb) {
  for (std::size_t pixel = 0; pixel < cmyk.size() / 4; ++pixel) {
    const int black = cmyk[4 * pixel + 3];
    for (std::size_t channel = 0; channel < 3; ++channel) {
      rgb[3 * pixel + channel] =
          static_cast<std::uint8_t>((cmyk[4 * pixel + channel] * black + 127) / 255);
    }
  }
}

// Reads one file. A reused decompressor would lend its tables to a file that omits its own.
class JpegReader {
 public:
  JpegReader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = [](j_common_ptr info, int level) {
      if (level < 0) {
        static_cast<JpegReader*>(info->client_data)->weigh_warning();
      }
    };
  }
  ~JpegReader() { jpeg_destroy_decompress(&info_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  // An error jumps back to the top, so nothing from there on may need a destructor.
  // Without a row to convert them in, inks stay inks.
  void read(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb, Scratch<>* cmyk_row) {
    if (setjmp(on_error_) != 0) {
      throw_last_error();
    }
    jpeg_create_decompress(&info_);
    jpeg_mem_src(&info_, file.data(), file.size());
    jpeg_read_header(&info_, TRUE);
    unused_ = UnusedJpegBytes({info_.src->next_input_byte, info_.src->bytes_in_buffer});
    const bool inks = info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK;
    info_.out_color_space = inks ? JCS_CMYK : JCS_EXT_RGB;
    info_.scale_num = 1;
    info_.scale_denom = plan.reduction;
    jpeg_calc_output_dimensions(&info_);
    require_planned_size(plan, info_.output_width, info_.output_height);
    jpeg_start_decompress(&info_);
    if (inks && cmyk_row != nullptr) {
      read_cmyk_rows(rgb, plan.row_bytes(), cmyk_row->take(std::size_t{4} * plan.width));
    } else {
      read_rows(rgb, std::size_t{info_.output_width} * info_.output_components);
    }
    jpeg_finish_decompress(&info_);
    if (unused_.show_damage()) {
      skip_undecodable(Format::kJpeg, "it is damaged: the picture ends before its data does");
    }
  }

 private:
  void weigh_warning() {
    if (loses_pixels(errors_.msg_code)) {
      std::longjmp(on_error_, 1);
    }
    if (errors_.msg_code == JWRN_EXTRANEOUS_DATA && info_.input_scan_number > 0) {
      unused_.add(errors_.msg_parm.i[0], info_.src->next_input_byte);
    }
  }

  [[noreturn]] static void fail(j_common_ptr info) {
    std::longjmp(static_cast<JpegReader*>(info->client_data)->on_error_, 1);
  }

  [[noreturn]] void throw_last_error() {
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) {
      throw std::bad_alloc();
    }
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    skip_undecodable(Format::kJpeg, message.data());
  }

  void read_rows(std::span<std::uint8_t> rgb, std::size_t row_bytes) {
    // Offered fewer rows than it makes at once, libjpeg goes through a buffer of its own.
    std::array<JSAMPROW, 16> rows{};
    while (info_.output_scanline < info_.output_height) {
      const auto count =
          std::min<JDIMENSION>(rows.size(), info_.output_height - info_.output_scanline);
      for (JDIMENSION row = 0; row < count; ++row) {
        rows[row] = &rgb[(info_.output_scanline + row) * row_bytes];
      }
      jpeg_read_scanlines(&info_, rows.data(), count);
    }
  }

  void read_cmyk_rows(std::span<std::uint8_t> rgb, std::size_t row_bytes,
                      std::span<std::uint8_t> cmyk) {
    while (info_.output_scanline < info_.output_height) {
      std::uint8_t* target = &rgb[info_.output_scanline * row_bytes];
      JSAMPROW row = cmyk.data();
      jpeg_read_scanlines(&info_, &row, 1);
      cmyk_to_rgb(cmyk, target);
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  UnusedJpegBytes unused_;
};

}  // namespace

void decode_jpeg(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb,
                 Scratch<>& cmyk_row) {
  JpegReader().read(file, plan, rgb, &cmyk_row);
}

void decode_jpeg_inks(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> cmyk) {
  JpegReader().read(file, plan, cmyk, nullptr);
}

std::string jpeg_library_version() {
  constexpr int kVersion = LIBJPEG_TURBO_VERSION_NUMBER;
  return "libjpeg-turbo " + std::to_string(kVersion / 1'000'000) + "." +
         std::to_string(kVersion / 1000 % 1000) + "." + std::to_string(kVersion % 1000);
}

}  // namespace funnel::image
