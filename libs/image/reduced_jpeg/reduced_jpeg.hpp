// Decodes a region of a JPEG: at its full size, to libjpeg-turbo's very bytes, or at 1/2, 1/4 or
// 1/8.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "image/box.hpp"
#include "image/instructions.hpp"
#include "image/reduced_jpeg/progressive_reader.hpp"
#include "image/reduced_jpeg/reduced_idct.hpp"
#include "image/reduced_jpeg/reduction_loss.hpp"
#include "image/reduced_jpeg/unit_reader.hpp"

namespace funnel::image {

class ReducedJpegDecoder {
 public:
  explicit ReducedJpegDecoder(Instructions instructions = best_instructions())
      : instructions_(instructions),
        units_(instructions),
        progressive_(instructions),
        loss_(instructions) {}

  // The region is of the reduced picture, in the stored orientation, and may reach to the end of
  // the last blocks. False for a file with a flaw or an unusual layout, which is for a library to
  // decode or to refuse. Below the region, only the markers are checked.
  bool read(JpegHeaders headers, const Reduction& reduction, const Box& region);
  // Of any part of that region.
  void write_rgb(const Box& part, std::span<std::uint8_t> rgb);

  [[nodiscard]] int reduction() const { return reduction_; }
  // Of the last read, if it had a reduction.
  [[nodiscard]] double loss() const { return loss_.mean_square(); }
  // What went to Huffman decoding since the last call.
  std::chrono::duration<double> take_entropy_time() { return std::exchange(entropy_time_, {}); }

 private:
  // One component of the units that the region touches. Their rows lie end to end, as one strip, so
  // that no lane is wasted at the end of each. Chroma gets a larger inverse DCT than luma where it
  // can, and is doubled afterwards where it cannot.
  struct Plane {
    ReducedIdct idct;
    std::size_t unit_width = 0;
    std::size_t unit_height = 0;
    std::size_t width = 0;  // of the samples that are both kept and in the picture
    std::size_t height = 0;
    std::size_t stride = 0;
    std::span<std::uint8_t> pixels;
    Scratch<> storage;
    Scratch<> doubled_row;
  };

  bool set_up(const JpegFrame& frame, const Box& region);
  [[nodiscard]] std::size_t kept_units() const {
    return static_cast<std::size_t>(kept_.width) * kept_.height;
  }
  bool read_sequential(const JpegHeaders& headers);
  bool read_progressive(JpegHeaders& headers);
  bool transform_batch(const Batch& batch, std::size_t first_unit);
  const std::uint8_t* full_row(Plane& plane, std::size_t y);

  Instructions instructions_;
  UnitReader units_;
  ProgressiveReader progressive_;
  ReductionLoss loss_;
  int reduction_ = 1;
  std::array<Plane, 3> all_planes_;
  std::span<Plane> planes_;
  Box kept_;  // in units
  std::chrono::duration<double> entropy_time_{};
};

}  // namespace funnel::image
