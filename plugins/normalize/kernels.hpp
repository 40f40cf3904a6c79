// (value / 255 - mean) / std with ImageNet's statistics, in one pass over packed RGB.
#pragma once

#include <cstddef>
#include <cstdint>

namespace funnel::image {

// Each writes 3 * pixels floats. Neither pointer needs more than its element's alignment.
void normalize_to_chw(const std::uint8_t* rgb, std::size_t pixels, float* tensor);
void normalize_to_hwc(const std::uint8_t* rgb, std::size_t pixels, float* tensor);

}  // namespace funnel::image
