#include "image/resize/resizer.hpp"

#include <algorithm>

namespace funnel::image {

Box Resizer::prepare(const Geometry& geometry, int reduction) {
  const auto& [box, size, window, asked, mirrored, upside_down, down_first] = geometry;
  const bool grows = size.width > box.width || size.height > box.height;
  const bool halves =
      box.width - size.width == size.width && box.height - size.height == size.height;
  const Filter filter = asked == Filter::kArea && grows ? Filter::kGrowingArea : asked;
  rounds_between_ = filter == Filter::kBilinear || filter == Filter::kBicubic;
  down_first_ = down_first;
  ties_to_even_ = filter == Filter::kArea && !halves;
  across_.reshape(
      {box.left, box.width, size.width, window.left, window.width, filter, mirrored, reduction});
  down_.reshape({box.top, box.height, size.height, window.top, window.height, filter, upside_down,
                 reduction});
  return {across_.begin(), down_.begin(), across_.end() - across_.begin(),
          down_.end() - down_.begin()};
}

WeightedRows Resizer::rows_for(RgbRows source, int y) const {
  return {source.row(down_.first(y)), source.stride, down_.weights(y), down_.corrections(y),
          down_.taps(y)};
}

std::size_t Resizer::region_row_bytes() const {
  return std::size_t{3} * (across_.end() - across_.begin());
}

// Pillow rounds to bytes between its passes. OpenCV rounds only once.
void Resizer::resize(RgbRows region, const ResizeTarget& target) {
  if (rounds_between_ && down_first_) {
    resize_down_first(region, target);
    return;
  }
  const RgbRows source = rounds_between_ ? resize_across(region) : region;
  const std::size_t row_bytes = std::size_t{3} * across_.target();
  const std::span<std::uint8_t> own_row = row_.take(row_bytes);
  const std::span<float> sums = sums_.take(region_row_bytes() + readable_past_row(across_));
  for (int y = 0; y < down_.target(); ++y) {
    const WeightedRows rows = rows_for(source, y);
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

void Resizer::resize_down_first(RgbRows region, const ResizeTarget& target) {
  const std::size_t readable = region_row_bytes() + readable_past_row(across_);
  const std::size_t row_bytes = std::size_t{3} * across_.target();
  const std::size_t stride = row_bytes + kWritablePastRow;
  const std::span<std::uint8_t> blended = band_.take(kRowsAtOnce * readable);
  const std::span<std::uint8_t> resized = half_done_.take(kRowsAtOnce * stride);
  for (int top = 0; top < down_.target(); top += kRowsAtOnce) {
    const int count = std::min<int>(kRowsAtOnce, down_.target() - top);
    for (int row = 0; row < count; ++row) {
      blend_rows(rows_for(region, top + row), blended.subspan(row * readable, region_row_bytes()),
                 instructions_);
    }
    resize_rows(across_, {blended.data(), readable, resized.data(), stride}, instructions_);
    for (int row = 0; row < count; ++row) {
      target.write_row(top + row, resized.subspan(row * stride, row_bytes), instructions_);
    }
  }
}

RgbRows Resizer::resize_across(RgbRows region) {
  if (across_.changes_nothing()) {
    return region;
  }
  const std::size_t height = down_.end() - down_.begin();
  const std::size_t source_bytes = region_row_bytes();
  const std::size_t readable = source_bytes + readable_past_row(across_);
  const std::size_t stride = std::size_t{3} * across_.target() + kWritablePastRow;
  std::uint8_t* const resized = half_done_.take(stride * (height + kRowsAtOnce)).data();
  std::uint8_t* const copies = band_.take(kRowsAtOnce * readable).data();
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
