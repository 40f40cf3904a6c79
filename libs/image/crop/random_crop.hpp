// The random crop and flip of training. A seed gives the same ones in every stage that takes them.
#pragma once

#include <cstdint>
#include <vector>

#include "funnel/cpp/context.hpp"
#include "funnel/cpp/declaration.hpp"
#include "image/box.hpp"
#include "image/random.hpp"

namespace funnel::image {

// A region distributed as in torchvision's RandomResizedCrop: from min_area of the image to all of
// it, with an aspect ratio from 3:4 to 4:3.
Box random_crop(int width, int height, double min_area, Random& random);

// For a decoder that does the work of augment.
class CropChooser {
 public:
  static std::vector<Param> params();

  explicit CropChooser(const Setup& setup);

  [[nodiscard]] bool is_used() const { return crop_ || flip_; }
  // The sides are those of the upright image.
  [[nodiscard]] Crop choose(int width, int height, std::uint64_t seed) const;

 private:
  bool crop_;
  double min_area_;
  bool flip_;
};

}  // namespace funnel::image
