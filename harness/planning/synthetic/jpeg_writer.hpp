#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace funnel::synthetic {

// Fills in Y, Cb and Cr for each pixel of row y.
using RowPainter = std::function<void(int y, std::span<std::uint8_t> pixels)>;

// A baseline JPEG at quality 90 with 4:2:0 chroma, as photographs are commonly saved.
std::vector<std::uint8_t> write_jpeg(int width, int height, const RowPainter& paint_row);

}  // namespace funnel::synthetic
