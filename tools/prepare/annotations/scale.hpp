// The formats of annotations that are scaled with their images.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "image/box.hpp"

namespace funnel::prepare {

// What happened to an image, turned as its annotation has it.
struct Scale {
  double x = 1;
  double y = 1;
  image::Size size{};  // zero if the image is not the source's
  std::string name;    // empty unless the annotation must call it otherwise

  [[nodiscard]] bool changes() const { return x != 1 || y != 1; }
};

// Is given an annotation's name and size for an image; that size is zero where it states none.
// Gives nothing for an image that the destination lacks.
using FindScale = std::function<std::optional<Scale>(const std::string& name, image::Size stated)>;

// Each gives nothing for text of another format, and throws Skip for what it cannot scale.
std::optional<std::string> scaled_coco(const std::string& text, const FindScale& find);
std::optional<std::string> scaled_voc(std::string text, const FindScale& find);

// A stated side stays in proportion to the coordinates, even where it is not the image's.
int scaled_side(int stated, double factor, int real);

}  // namespace funnel::prepare
