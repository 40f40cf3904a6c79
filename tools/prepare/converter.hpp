// Turns one image file into a smaller, upright one of the same format.
#pragma once

#include <string>

#include "image/shrink/shrinking_decoder.hpp"
#include "prepare/request.hpp"

namespace funnel::prepare {

struct Converted {
  std::string file;
  bool resized = false;
  bool simplified = false;  // a PNG or TIFF lost transparency, a palette, bits or pages
  bool made_baseline = false;
};

class Converter {
 public:
  explicit Converter(const Request& request);

  // Throws Skip for a file that is bad.
  Converted convert(std::string content, bool is_mask);

 private:
  std::string redraw(image::Bytes file, const image::ImageHeader& header);

  std::uint64_t size_;
  int quality_;
  bool baseline_;
  image::ShrinkingDecoder decoder_;
  image::BilinearResizer resizer_;
  image::Scratch<> resized_;
  image::Scratch<> turned_;
};

}  // namespace funnel::prepare
