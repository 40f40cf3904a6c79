// Decodes as little of a JPEG as a resize of some part of it needs.
#pragma once

#include <cstdint>
#include <span>

#include "image/reduced_jpeg/reduced_jpeg.hpp"
#include "image/resize/resizer.hpp"

namespace funnel::image {

inline constexpr int kMostReduction = 8;

class CropDecoder {
 public:
  // Prepares the resizer too. False if the file is for a library, or the box is not within it.
  bool read(Bytes file, const Geometry& geometry, bool scaled, Resizer& resizer);
  // Also false unless a reduced scale keeps the resized picture within 34 dB of the faithful one.
  bool read_reduced(Bytes file, const Geometry& geometry, int most, Resizer& resizer);

  [[nodiscard]] int reduction() const { return jpeg_.reduction(); }
  // What the resizer needs. It is valid until the next call.
  RgbRows region();
  // Or, if the box was the whole picture, all of that at its reduced size.
  void write_whole(Size size, std::span<std::uint8_t> rgb) {
    jpeg_.write_rgb({0, 0, size.width, size.height}, rgb);
  }

  double take_entropy_seconds() { return jpeg_.take_entropy_time().count(); }

 private:
  bool read_at(int reduction, Bytes file, const Geometry& geometry, Resizer& resizer);

  ReducedJpegDecoder jpeg_;
  Box region_;
  Scratch<> rgb_;
};

}  // namespace funnel::image
