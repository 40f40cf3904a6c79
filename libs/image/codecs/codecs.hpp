// One decoder for each format. Each fills rgb with packed pixels of the plan's size, in their
// stored orientation, or throws Skip. None prints anything.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "image/formats/decode_plan.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

void decode_jpeg(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb,
                 Scratch<>& cmyk_row);
// Of a JPEG in CMYK: four bytes a pixel, as the file has them.
void decode_jpeg_inks(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> cmyk);
void decode_png(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);
void decode_webp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);
void decode_bmp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);
bool is_run_length_bmp(Bytes file);
void decode_run_length_bmp(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);
void decode_tiff(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb,
                 Scratch<std::uint32_t>& rgba);

// Chooses among those, and keeps their working memory.
class Decoder {
 public:
  void decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
    switch (plan.format) {
      case Format::kJpeg:
        decode_jpeg(file, plan, rgb, cmyk_row_);
        break;
      case Format::kPng:
        decode_png(file, plan, rgb);
        break;
      case Format::kWebp:
        decode_webp(file, plan, rgb);
        break;
      case Format::kBmp:
        (is_run_length_bmp(file) ? decode_run_length_bmp : decode_bmp)(file, plan, rgb);
        break;
      case Format::kTiff:
        decode_tiff(file, plan, rgb, tiff_rgba_);
        break;
    }
  }

 private:
  Scratch<> cmyk_row_;
  Scratch<std::uint32_t> tiff_rgba_;
};

std::string jpeg_library_version();

// The output is sized from the plan, so a library that finds another size must not write to it.
inline void require_planned_size(const DecodePlan& plan, std::int64_t width, std::int64_t height) {
  if (width != plan.width || height != plan.height) {
    skip_undecodable(plan.format, "its headers disagree about its size");
  }
}

}  // namespace funnel::image
