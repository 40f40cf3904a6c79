// The headers of the usual kind of JPEG: grey or YCbCr, Huffman-coded, in one sequential scan.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

// The spans point into the file.
struct JpegComponent {
  int blocks_across = 1;  // in one unit (MCU)
  int blocks_down = 1;
  Bytes quantisation;  // 64 steps, in zigzag order
  Bytes dc_codes;      // how many codes have each of the 16 lengths, and then their symbols
  Bytes ac_codes;
};

struct BaselineJpeg {
  int width = 0;
  int height = 0;
  int restart_interval = 0;  // in units; 0 for none
  std::size_t component_count = 0;
  std::array<JpegComponent, 3> components;  // luma first, which has the most blocks either way
  Bytes scan;                               // up to the end of the file
};

// Nothing for any other kind of JPEG, or a damaged one.
std::optional<BaselineJpeg> read_baseline_jpeg(Bytes file);

}  // namespace funnel::image
