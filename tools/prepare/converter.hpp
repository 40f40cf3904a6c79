// Turns one image file into a smaller, upright one of the same format.
#pragma once

#include <string>

#include "decode/native/shrinking_decoder.hpp"
#include "prepare/source.hpp"

namespace funnel::prepare {

struct Converted {
  std::string file;
  Stamp source;
  bool resized = false;
  bool simplified = false;  // a PNG or TIFF lost transparency, a palette, bits or pages
};

class Converter {
 public:
  explicit Converter(const Request& request);

  // Throws Skip for a file that is unreadable or bad.
  Converted convert(const fs::path& path);

 private:
  std::string redraw(image::Bytes file, const image::ImageHeader& header);

  std::uint64_t size_;
  int quality_;
  image::ShrinkingDecoder decoder_;
  image::BilinearResizer resizer_;
  image::Scratch<> resized_;
  image::Scratch<> turned_;
};

}  // namespace funnel::prepare
