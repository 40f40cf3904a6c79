#include "image/reduced_jpeg/reduced_jpeg.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "image/reduced_jpeg/colour_rows.hpp"

namespace funnel::image {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kUnitsAtOnce = BlockGroup::kLanes;
// Keeps a plane's rows from all falling in one set of the cache.
constexpr std::size_t kStagger = 64;

std::size_t pieces(std::size_t length, std::size_t piece) { return (length + piece - 1) / piece; }

}  // namespace

bool ReducedJpegDecoder::read(JpegHeaders headers, const Reduction& reduction, const Box& region) {
  reduction_ = reduction.by;
  const Clock::time_point start = Clock::now();
  if (!set_up(headers.frame(), region)) {
    return false;
  }
  if (reduction_ > 1) {
    loss_.start(headers.frame(), reduction, kept_.width);
  }
  const bool sound =
      headers.frame().progressive ? read_progressive(headers) : read_sequential(headers);
  entropy_time_ += Clock::now() - start;
  return sound;
}

bool ReducedJpegDecoder::set_up(const JpegFrame& frame, const Box& region) {
  const int unit_width = frame.components[0].blocks_across * 8 / reduction_;
  const int unit_height = frame.components[0].blocks_down * 8 / reduction_;
  // A pixel whose chroma is doubled needs its neighbour's too.
  const auto units_for = [](int start, int length, int unit, int units) {
    const int margin = unit > 8 ? 1 : 0;
    const int first = std::max(start - margin, 0) / unit;
    return std::pair(first, std::min((start + length - 1 + margin) / unit + 1, units) - first);
  };
  std::tie(kept_.left, kept_.width) =
      units_for(region.left, region.width, unit_width, frame.units_across());
  std::tie(kept_.top, kept_.height) =
      units_for(region.top, region.height, unit_height, frame.units_down());
  const std::size_t strip_units = pieces(kept_units(), kUnitsAtOnce) * kUnitsAtOnce;

  planes_ = std::span(all_planes_).first(frame.component_count);
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    const JpegComponent& component = frame.components[index];
    const int width = unit_width / component.blocks_across;
    const int height = unit_height / component.blocks_down;
    // libjpeg repeats samples that are this wide, or this few, and does not blend them.
    if (width > 16 || height > 16 || (width > 8 && frame.width <= 4)) {
      return false;
    }
    Plane& plane = planes_[index];
    plane.idct = ReducedIdct(std::min(width, 8), std::min(height, 8), component.quantisation);
    plane.unit_width = plane.idct.width() * component.blocks_across;
    plane.unit_height = plane.idct.height() * component.blocks_down;
    plane.width = kept_.width * plane.unit_width;
    plane.height = kept_.height * plane.unit_height;
    if (reduction_ == 1) {
      plane.width = std::min(plane.width, pieces(frame.width - kept_.left * unit_width, width / 8));
      plane.height =
          std::min(plane.height, pieces(frame.height - kept_.top * unit_height, height / 8));
    }
    plane.stride = strip_units * plane.unit_width + kStagger;
    plane.pixels = plane.storage.take(plane.stride * plane.unit_height);
  }
  return true;
}

bool ReducedJpegDecoder::read_sequential(const JpegHeaders& headers) {
  if (!units_.start(headers.frame(), headers.scan())) {
    return false;
  }
  Batch batch{};
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    batch[index] = units_.batch(index);
  }
  const std::size_t across = headers.frame().units_across();
  std::size_t passed = 0;
  for (std::size_t done = 0; done < kept_units();) {
    const std::size_t column = done % kept_.width;
    const std::size_t lane = done % kUnitsAtOnce;
    const std::size_t next = (kept_.top + done / kept_.width) * across + kept_.left + column;
    const std::size_t count = std::min(kept_.width - column, kUnitsAtOnce - lane);
    if (!units_.skip(next - passed) || !units_.read(lane, count)) {
      return false;
    }
    passed = next + count;
    done += count;
    if ((done % kUnitsAtOnce == 0 || done == kept_units()) &&
        !transform_batch(batch, done - count - lane)) {
      return false;
    }
  }
  return passed < across * headers.frame().units_down() || units_.used_up_scan();
}

bool ReducedJpegDecoder::read_progressive(JpegHeaders& headers) {
  bool sound = progressive_.read(headers, kept_);
  for (std::size_t unit = 0; sound && unit < kept_units(); unit += kUnitsAtOnce) {
    Batch batch{};
    for (std::size_t index = 0; index < planes_.size(); ++index) {
      batch[index] = progressive_.batch(index, unit / kUnitsAtOnce);
    }
    sound = transform_batch(batch, unit);
  }
  return sound;
}

bool ReducedJpegDecoder::transform_batch(const Batch& batch, std::size_t first_unit) {
  const Clock::time_point start = Clock::now();
  if (reduction_ > 1) {
    loss_.add(batch, std::min(kept_units() - first_unit, kUnitsAtOnce));
  }
  bool sound = true;
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    const Plane& plane = planes_[index];
    BlockGroup* group = batch[index];
    for (std::size_t y = 0; y < plane.unit_height; y += plane.idct.height()) {
      for (std::size_t x = 0; x < plane.unit_width; x += plane.idct.width()) {
        const std::size_t at = y * plane.stride + first_unit * plane.unit_width + x * kUnitsAtOnce;
        sound &= plane.idct.transform(*group++, &plane.pixels[at], plane.stride, instructions_);
      }
    }
  }
  entropy_time_ -= Clock::now() - start;
  return sound;
}

// A row of the kept units, with as many samples as luma has.
const std::uint8_t* ReducedJpegDecoder::full_row(Plane& plane, std::size_t y) {
  const auto row = [&](std::size_t own_y) {
    return &plane.pixels[(own_y & (plane.unit_height - 1)) * plane.stride +
                         (own_y >> std::countr_zero(plane.unit_height)) * kept_.width *
                             plane.unit_width];
  };
  const bool wider = plane.unit_width < planes_[0].unit_width;
  const bool taller = plane.unit_height < planes_[0].unit_height;
  if (!wider && !taller) {
    return row(y);
  }
  ChromaRows rows{nullptr, nullptr, plane.width, wider, 4, 8};
  if (taller) {
    const std::size_t near = y / 2;
    const bool lower = y % 2 == 1;
    rows.near = row(near);
    rows.far =
        row(lower ? std::min(near + 1, plane.height - 1) : std::max<std::size_t>(near, 1) - 1);
    rows.even_rounding = wider || lower ? 8 : 4;
    rows.odd_rounding = 7;
  } else {
    rows.near = rows.far = row(y);
  }
  std::uint8_t* doubled = plane.doubled_row.take(2 * plane.width).data();
  upsample_chroma(rows, doubled, instructions_);
  return doubled;
}

void ReducedJpegDecoder::write_rgb(const Box& part, std::span<std::uint8_t> rgb) {
  const std::size_t left = part.left - kept_.left * planes_[0].unit_width;
  const std::size_t top = part.top - kept_.top * planes_[0].unit_height;
  const std::size_t width = part.width;
  for (std::size_t y = top; !rgb.empty(); ++y, rgb = rgb.subspan(3 * width)) {
    const auto row = [&](std::size_t index) { return full_row(planes_[index], y) + left; };
    if (planes_.size() == 1) {
      grey_to_rgb(row(0), width, rgb.data(), instructions_);
    } else {
      ycbcr_to_rgb({row(0), row(1), row(2)}, width, rgb.data(), instructions_);
    }
  }
}

}  // namespace funnel::image
