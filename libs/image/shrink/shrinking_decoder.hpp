// Funnel's quickest way from a file to a smaller picture, for the back end native and for prepare.
#pragma once

#include <cstdint>
#include <span>

#include "image/codecs/codecs.hpp"
#include "image/reduced_jpeg/crop_plan.hpp"
#include "image/reduced_jpeg/reduced_jpeg.hpp"
#include "image/resize/bilinear_resizer.hpp"

namespace funnel::image {

// Pixels keep their stored orientation. Throws Skip for a bad file.
class ShrinkingDecoder {
 public:
  // At the plan's size.
  void decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);

  // The source is valid until the next call. It says how much of its last row and column the
  // picture covers, so that resizing it moves nothing.
  ResizeSource decode_for_resizing(Bytes file, const DecodePlan& plan);
  // The same, for a crop. A baseline JPEG is decoded no further than that needs.
  ResizeSource decode_for_resizing(Bytes file, const CropPlan& plan);

  // Of the last crop, if Funnel's own decoder took it.
  [[nodiscard]] double entropy_seconds() const { return reduced_jpeg_.entropy_time().count(); }

 private:
  ReducedJpegDecoder reduced_jpeg_;
  Decoder libraries_;
  Scratch<> decoded_;
};

}  // namespace funnel::image
