#include "image/resize/resize_kernels.hpp"

#include <algorithm>

namespace funnel::image {

void blend_rows(const WeightedRows& rows, std::span<std::uint8_t> blended) {
  // A piece at a time, so that the inner loops are simple enough for the compiler to vectorise.
  std::array<int, 256> sums{};
  for (std::size_t start = 0; start < blended.size(); start += sums.size()) {
    const std::size_t count = std::min(sums.size(), blended.size() - start);
    sums.fill(kHalfWeight);
    for (int tap = 0; tap < rows.count; ++tap) {
      const std::uint8_t* row = rows.first + tap * rows.stride + start;
      const std::int16_t weight = rows.weights[tap];
      for (std::size_t i = 0; i < count; ++i) {
        sums[i] += row[i] * weight;
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      blended[start + i] = static_cast<std::uint8_t>(sums[i] >> kWeightBits);
    }
  }
}

void resize_rows(const TriangleFilter& filter, const RowPair& rows) {
  for (std::size_t row = 0; row < 2; ++row) {
    std::uint8_t* target = rows.targets[row];
    for (int x = 0; x < filter.target(); ++x) {
      const std::uint8_t* source = rows.sources[row] + std::ptrdiff_t{3} * filter.first(x);
      std::array sums{kHalfWeight, kHalfWeight, kHalfWeight};
      for (const std::int16_t weight : std::span(filter.weights(x), filter.taps(x))) {
        for (int& sum : sums) {
          sum += *source++ * weight;
        }
      }
      for (const int sum : sums) {
        *target++ = static_cast<std::uint8_t>(sum >> kWeightBits);
      }
    }
  }
}

}  // namespace funnel::image
