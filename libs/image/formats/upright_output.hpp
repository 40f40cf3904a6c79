#pragma once

#include <cstdint>
#include <span>

#include "funnel/cpp/context.hpp"
#include "image/box.hpp"
#include "image/crop_kernel.hpp"
#include "image/formats/decode_plan.hpp"
#include "image/scratch.hpp"

namespace funnel::image {

// Packed pixels in their stored orientation, as they are seen upright.
CropView upright_view(const DecodePlan& plan, const std::uint8_t* stored);

// Where a box of the upright picture lies in the stored one.
Box stored_box(const ImageHeader& header, Box upright);

// The orientation that also mirrors the upright picture, left to right.
inline int mirrored_orientation(int orientation) {
  return orientation + (orientation % 2 == 1 ? 1 : -1);
}

// Makes a call's output from pixels in their stored orientation.
class UprightOutput {
 public:
  // decode(span) fills the span with packed RGB of the plan's size. For a picture that is stored
  // upright, the span is the output itself.
  template <typename Decode>
  void write(const Call& call, const DecodePlan& plan, const Decode& decode) {
    if (plan.orientation == kUpright) {
      decode(call.output(image_format(plan.height, plan.width)).bytes());
    } else {
      const std::span<std::uint8_t> stored = stored_.take(plan.row_bytes() * plan.height);
      decode(stored);
      write_turned(call, plan, stored);
    }
  }

 private:
  static void write_turned(const Call& call, const DecodePlan& plan, Bytes stored);

  Scratch<> stored_;
};

}  // namespace funnel::image
