#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace funnel::image {

// Working memory that only grows, so that items of mixed sizes soon stop allocating.
template <typename Element = std::uint8_t>
class Scratch {
 public:
  // The contents are unspecified, and earlier spans become invalid.
  std::span<Element> take(std::size_t count) {
    if (elements_.size() < count) {
      elements_.clear();  // nothing to carry over
      elements_.resize(count);
    }
    return {elements_.data(), count};
  }

 private:
  std::vector<Element> elements_;
};

}  // namespace funnel::image
