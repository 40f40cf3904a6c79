// Patterns that repeat without a seam, with more contrast at large scales, as in nature.
#pragma once

#include <cstdint>

namespace funnel::synthetic {

inline constexpr int kTextureSide = 512;
inline constexpr int kTextureMask = kTextureSide - 1;

// Each has the detail of the one before it, and finer detail besides.
enum class Texture : std::uint8_t { clouds, blotches, foliage, gravel };

// kTextureSide values around zero. y wraps around.
const std::int8_t* texture_row(Texture texture, int y);

}  // namespace funnel::synthetic
