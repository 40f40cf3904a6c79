// Decodes as little of a JPEG as a resize of some part of it needs.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "image/reduced_jpeg/reduced_jpeg.hpp"
#include "image/resize/resizer.hpp"

namespace funnel::image {

// The largest that leaves the box as large as the size that it is resized to.
int largest_reduction_for(const Geometry& geometry);

class CropDecoder {
 public:
  // Prepares the resizer too. The reduction is as near to `most` as keeps the resized picture within
  // 34 dB of the faithful one. False if the file is for a library, or the box is not within it.
  bool read(Bytes file, const Geometry& geometry, int most, Resizer& resizer);

  [[nodiscard]] int reduction() const { return reduction_; }
  // What the resizer needs. It is valid until the next call.
  RgbRows region();
  // Or, if the box was the whole picture, all of that at its reduced size.
  void write_whole(Size size, std::span<std::uint8_t> rgb) {
    jpeg_.write_rgb({0, 0, size.width, size.height}, rgb);
  }

  [[nodiscard]] double entropy_seconds() const { return entropy_time_.count(); }

 private:
  ReducedJpegDecoder jpeg_;
  int reduction_ = 1;
  Box region_;
  Scratch<> rgb_;
  std::chrono::duration<double> entropy_time_{};
};

}  // namespace funnel::image
