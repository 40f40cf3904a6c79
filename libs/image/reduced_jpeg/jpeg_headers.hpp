// The headers of the usual kinds of JPEG: grey or YCbCr, Huffman-coded, and either progressive or
// in one sequential scan. The spans point into the file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/formats/byte_reader.hpp"

namespace funnel::image {

struct JpegComponent {
  int blocks_across = 1;  // in one unit (MCU)
  int blocks_down = 1;
  Bytes quantisation;  // 64 steps, in zigzag order
};

struct JpegFrame {
  int width = 0;
  int height = 0;
  bool progressive = false;
  std::size_t component_count = 0;
  std::array<JpegComponent, 3> components;  // luma first, which has the most blocks either way

  [[nodiscard]] int units_across() const {
    return (width - 1) / (8 * components[0].blocks_across) + 1;
  }
  [[nodiscard]] int units_down() const {
    return (height - 1) / (8 * components[0].blocks_down) + 1;
  }
};

struct JpegScan {
  struct Part {
    std::size_t component = 0;
    // How many codes have each of the 16 lengths, and then their symbols.
    Bytes dc_codes;
    Bytes ac_codes;
  };

  std::size_t part_count = 0;
  std::array<Part, 3> parts;
  unsigned first_place = 0;  // in zigzag order
  unsigned last_place = 0;
  unsigned known_shift = 0;  // the shift of the scan that this one refines, or 0
  unsigned shift = 0;        // how many low bits of each coefficient it leaves out
  int restart_interval = 0;  // in units; 0 for none
  Bytes data;                // up to the end of the file
};

// Each call reads up to a scan's data. It is false for any other kind of JPEG, or a damaged one.
class JpegHeaders {
 public:
  bool read_first(Bytes file);
  // From the marker after a scan's data.
  bool read_next(Bytes rest);
  // Reads on to the end marker, passing over the scans' data. If that works, libjpeg may find
  // damage to warn of, but it gives a picture.
  bool read_to_end();

  [[nodiscard]] const JpegFrame& frame() const { return frame_; }
  [[nodiscard]] const JpegScan& scan() const { return scan_; }

 private:
  static constexpr std::size_t kTableSlots = 4;

  // These may throw PastEnd.
  bool read_segment(std::uint64_t marker, Bytes segment);
  bool read_huffman_tables(Bytes rest);
  bool read_quantisation_tables(Bytes rest);
  bool read_frame();
  bool read_scan(Bytes fields);
  [[nodiscard]] bool is_scan_possible() const;

  JpegFrame frame_;
  JpegScan scan_;
  Bytes frame_fields_;
  int frames_ = 0;
  bool maybe_rgb_ = false;
  std::array<Bytes, kTableSlots> quantisation_;
  std::array<std::array<Bytes, kTableSlots>, 2> codes_;  // DC, then AC
};

}  // namespace funnel::image
