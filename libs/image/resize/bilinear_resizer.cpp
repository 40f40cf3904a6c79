#include "image/resize/bilinear_resizer.hpp"

#include <algorithm>

#include "image/resize/resize_kernels.hpp"

namespace funnel::image {

void BilinearResizer::resize(const ResizeSource& source, Size size, std::uint8_t* target) {
  across_.reshape({source.size.width, source.covered_width, size.width, antialias_, source.left,
                   source.mirrored});
  down_.reshape({source.size.height, source.covered_height, size.height, antialias_, source.top});
  auto* blend = blend_rows;
  auto* resize_pair = resize_rows;
#ifdef __x86_64__
  if (instructions_ == Instructions::kAvx2) {
    blend = blend_rows_avx2;
    resize_pair = resize_rows_avx2;
  }
#endif

  // The cheap vertical pass goes first, and only two of its rows exist at a time.
  const std::size_t row_bytes = std::size_t{3} * source.size.width;
  const std::span<std::uint8_t> blended = blended_.take(2 * row_bytes + readable_past_row(across_));
  for (int top = 0; top < size.height; top += 2) {
    RowPair pair{};
    for (int row = 0; row < 2; ++row) {
      const int y = std::min(top + row, size.height - 1);
      const std::span<std::uint8_t> between = blended.subspan(row * row_bytes, row_bytes);
      blend({source.rgb + down_.first(y) * source.stride, source.stride, down_.weights(y),
             down_.taps(y)},
            between);
      pair.sources[row] = between.data();
      pair.targets[row] = target + std::size_t{3} * size.width * y;
    }
    resize_pair(across_, pair);
  }
}

}  // namespace funnel::image
