// Funnel's quickest way from a file to a smaller picture, for the back end native and for prepare.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "image/codecs/codecs.hpp"
#include "image/reduced_jpeg/crop_decoder.hpp"
#include "image/resize/resizer.hpp"

namespace funnel::image {

// Pixels keep their stored orientation. Throws Skip for a bad file. Only Funnel's own JPEG decoder
// reduces the scale, since only it can tell what that loses.
class ShrinkingDecoder {
 public:
  // Decodes what the geometry needs. Then resize() finishes the job.
  void decode(Bytes file, const ImageHeader& header, const Geometry& geometry, bool scaled);
  void resize(const ResizeTarget& target) { resizer_.resize(region_, target); }

  // Starts on a whole picture that another stage will resize, to a shorter side of least_side if it
  // may be reduced. Then write_whole() finishes the job, at the size of the plan that this gives.
  DecodePlan start_whole(Bytes file, const ImageHeader& header,
                         std::optional<std::uint64_t> least_side);
  void write_whole(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb);

  // What Funnel's own decoder spent on Huffman codes since the last call.
  double take_entropy_seconds() { return own_.take_entropy_seconds(); }

 private:
  bool survives_plain_resize(Size reduced, Size size);

  CropDecoder own_;
  Decoder libraries_;
  Resizer resizer_;
  Resizer plain_resizer_;
  Scratch<> decoded_;
  RgbRows region_{};
};

}  // namespace funnel::image
