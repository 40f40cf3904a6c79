// Turns one image file into a smaller one of the same format, mode, depth and orientation.
#pragma once

#include <string>

#include "image/shrink/shrinking_decoder.hpp"
#include "prepare/request.hpp"
#include "prepare/shrinker.hpp"

namespace funnel::prepare {

struct Converted {
  std::string file;
  image::Size source_size{};  // as stored
  bool resized = false;
  bool simplified = false;  // an animation lost its later frames
  bool made_baseline = false;
  bool found_mask = false;  // by its content
  // Releases before the third turned an image upright, and made 8-bit RGB of all but named masks.
  bool as_in_earlier_releases = true;
};

class Converter {
 public:
  explicit Converter(const Request& request) : request_(request) {}

  // Throws Skip for a file that is bad. Without wants_file, a JPEG is only inspected.
  Converted convert(std::string content, bool is_named_mask, bool wants_file = true);

 private:
  std::string resize(image::Bytes file, const image::ImageHeader& header, Shrinker& shrinker);
  std::string resize_jpeg(image::Bytes file, const image::ImageHeader& header, Shrinker& shrinker);

  const Request& request_;
  image::ShrinkingDecoder decoder_;
  image::Scratch<> resized_;
};

}  // namespace funnel::prepare
