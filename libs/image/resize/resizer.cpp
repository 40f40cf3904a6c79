#include "image/resize/resizer.hpp"

#include <algorithm>

#include "image/resize/resize_kernels.hpp"

namespace funnel::image {

Box Resizer::prepare(const Geometry& geometry, int reduction) {
  const auto& [box, size, window, asked, mirrored, upside_down] = geometry;
  const bool grows = size.width > box.width || size.height > box.height;
  const bool halves = box.width - size.width == size.width && box.height - size.height == size.height;
  const Filter filter = asked == Filter::kArea && grows ? Filter::kGrowingArea : asked;
  rounds_between_ = filter == Filter::kBilinear || filter == Filter::kBicubic;
  ties_to_even_ = filter == Filter::kArea && !halves;
  across_.reshape(
      {box.left, box.width, size.width, window.left, window.width, filter, mirrored, reduction});
  down_.reshape(
      {box.top, box.height, size.height, window.top, window.height, filter, upside_down, reduction});
  return {across_.begin(), down_.begin(), across_.end() - across_.begin(),
          down_.end() - down_.begin()};
}

// Pillow goes across first, and rounds to bytes in between. OpenCV rounds only once.
void Resizer::resize(RgbRows region, const ResizeTarget& target) {
  const RgbRows source = rounds_between_ ? resize_across(region) : region;
  const std::size_t row_bytes = std::size_t{3} * across_.target();
  const std::span<std::uint8_t> own_row = row_.take(row_bytes);
  const std::span<float> sums = sums_.take(std::size_t{3} * (across_.end() - across_.begin()) + 1);
  for (int y = 0; y < down_.target(); ++y) {
    const WeightedRows rows{source.row(down_.first(y)), source.stride, down_.weights(y),
                            down_.taps(y)};
    const std::span row = target.is_packed() ? std::span(target.row(y), row_bytes) : own_row;
    if (rounds_between_) {
      blend_rows(rows, row, instructions_);
    } else {
      blend_and_resize(rows, across_, ties_to_even_, sums, row, instructions_);
    }
    if (!target.is_packed()) {
      target.write_row(y, row, instructions_);
    }
  }
}

RgbRows Resizer::resize_across(RgbRows region) {
  if (across_.changes_nothing()) {
    return region;
  }
  const std::size_t height = down_.end() - down_.begin();
  const std::size_t source_bytes = std::size_t{3} * (across_.end() - across_.begin());
  const std::size_t readable = source_bytes + readable_past_row(across_);
  const std::size_t stride = std::size_t{3} * across_.target() + kWritablePastRow;
  std::uint8_t* const resized = half_done_.take(stride * (height + kRowsAtOnce)).data();
  std::uint8_t* const copies = last_rows_.take(kRowsAtOnce * readable).data();
  for (std::size_t top = 0; top < height; top += kRowsAtOnce) {
    RowBand band{region.row(top), region.stride, resized + top * stride, stride};
    // Nothing may be read past the region's last pixel.
    if ((top + kRowsAtOnce - 1) * region.stride + readable >
        (height - 1) * region.stride + source_bytes) {
      for (std::size_t y = top; y < std::min(top + kRowsAtOnce, height); ++y) {
        std::copy_n(region.row(y), source_bytes, copies + (y - top) * readable);
      }
      band.source = copies;
      band.source_stride = readable;
    }
    resize_rows(across_, band, instructions_);
  }
  return {resized, stride};
}

}  // namespace funnel::image
