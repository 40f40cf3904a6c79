// Shrinks the pixels of one file, and blends them only if they are a picture and not labels.
#pragma once

#include <span>

#include "prepare/raster.hpp"

namespace funnel::prepare {

enum class IsMask : std::uint8_t { kNo, kYes, kByContent };

class Shrinker {
 public:
  Shrinker(int side, IsMask is_mask) : side_(side), is_mask_(is_mask) {}

  // The planes of one picture. Lossy coding leaves no labels that could be told by their content.
  std::vector<Raster> shrink(std::span<const Raster> planes, bool was_lossy = false);
  Raster shrink(const Raster& stored, bool was_lossy = false) {
    return std::move(shrink({&stored, 1}, was_lossy).front());
  }

  [[nodiscard]] bool is_named_mask() const { return is_mask_ == IsMask::kYes; }
  // Whether the content showed a mask.
  [[nodiscard]] bool found_mask() const { return found_mask_; }
  // Of the last picture's pixels, if they were blended, and else 0.
  [[nodiscard]] std::uint64_t blended_bits() const { return blended_bits_; }

 private:
  int side_;
  IsMask is_mask_;
  bool found_mask_ = false;
  std::uint64_t blended_bits_ = 0;
};

}  // namespace funnel::prepare
