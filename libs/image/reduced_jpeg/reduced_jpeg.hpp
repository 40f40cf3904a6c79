// Decodes a baseline JPEG at 1/2, 1/4 or 1/8 of its size. libjpeg-turbo works out every coefficient
// even then; this passes over those that the smaller picture cannot show.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/formats/decode_plan.hpp"
#include "image/instructions.hpp"
#include "image/reduced_jpeg/baseline_jpeg.hpp"
#include "image/reduced_jpeg/block_reader.hpp"

namespace funnel::image {

class ReducedJpegDecoder {
 public:
  explicit ReducedJpegDecoder(Instructions instructions = best_instructions())
      : instructions_(instructions) {}

  // Fills rgb, in the stored orientation. False for a file of another kind or with any flaw, which
  // is for a library to decode or to refuse.
  bool decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);

 private:
  // One component. Chroma gets a larger inverse DCT than luma, so all planes have one size.
  struct Plane {
    HuffmanTable dc_table;
    HuffmanTable ac_table;
    ReducedIdct idct;
    std::size_t blocks_across = 0;
    std::size_t blocks_down = 0;
    std::int16_t last_dc = 0;
    std::vector<BlockGroup> groups;  // the blocks of kLanes units, row by row
    Scratch<> storage;
    std::uint8_t* pixels = nullptr;  // of one row of units
  };

  bool set_up(const BaselineJpeg& jpeg, int reduction);
  [[nodiscard]] bool used_up_interval() const;
  bool start_interval();
  bool read_units(std::size_t count);
  void transform_units(std::size_t first_unit);
  void write_rows(std::span<std::uint8_t> rgb, std::size_t row_bytes) const;

  Instructions instructions_;
  std::array<Plane, 3> all_planes_;
  std::span<Plane> planes_;
  // Cb and Cr nearly always share their codes, and one copy leaves more room in the cache.
  std::array<const Plane*, 3> table_owners_{};
  std::size_t unit_width_ = 0;  // in reduced pixels
  std::size_t unit_height_ = 0;
  std::size_t units_across_ = 0;
  std::size_t stride_ = 0;

  ScanBits scan_;
  std::optional<BlockReader> reader_;
  std::size_t units_per_interval_ = 0;
  std::size_t units_left_ = 0;  // in this interval
  std::size_t intervals_begun_ = 0;
};

}  // namespace funnel::image
