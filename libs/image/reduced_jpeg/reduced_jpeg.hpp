// Decodes a region of a baseline JPEG, at its full size or at 1/2, 1/4 or 1/8. libjpeg-turbo works
// out every coefficient even then; this passes over those that the picture cannot show.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "image/box.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/instructions.hpp"
#include "image/reduced_jpeg/unit_reader.hpp"

namespace funnel::image {

class ReducedJpegDecoder {
 public:
  explicit ReducedJpegDecoder(Instructions instructions = best_instructions())
      : instructions_(instructions), units_(instructions) {}

  // Fills rgb with a region of the plan's picture, in the stored orientation. False for a file of
  // another kind or with a flaw, which is for a library to decode or to refuse. Below the region,
  // only the markers are checked.
  bool decode(Bytes file, const DecodePlan& plan, const Box& region, std::span<std::uint8_t> rgb);

  // The part of the last call that went to Huffman decoding.
  [[nodiscard]] std::chrono::duration<double> entropy_time() const { return entropy_time_; }

 private:
  // One component of the units that the region touches. Their rows lie end to end, as one strip, so
  // that no lane is wasted at the end of each. Chroma gets a larger inverse DCT than luma where it
  // can, and is doubled afterwards where it cannot.
  struct Plane {
    ReducedIdct idct;
    std::size_t unit_width = 0;
    std::size_t unit_height = 0;
    std::size_t stride = 0;
    std::span<std::uint8_t> pixels;
    Scratch<> storage;
    Scratch<> doubled_row;
  };

  bool set_up(const BaselineJpeg& jpeg, const DecodePlan& plan, const Box& region);
  bool read_units(const DecodePlan& plan);
  void transform_units(std::size_t first_unit);
  const std::uint8_t* full_row(Plane& plane, std::size_t y);
  void write_rows(const Box& region, std::span<std::uint8_t> rgb);

  Instructions instructions_;
  UnitReader units_;
  std::array<Plane, 3> all_planes_;
  std::span<Plane> planes_;
  Box kept_;  // in units
  std::chrono::duration<double> entropy_time_{};
};

}  // namespace funnel::image
