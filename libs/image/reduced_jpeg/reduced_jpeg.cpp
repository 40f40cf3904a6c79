#include "image/reduced_jpeg/reduced_jpeg.hpp"

#include <algorithm>

#include "image/reduced_jpeg/colour_rows.hpp"

namespace funnel::image {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kUnitsAtOnce = BlockGroup::kLanes;
// Keeps a plane's rows from all falling in one set of the cache.
constexpr std::size_t kStagger = 64;

std::size_t pieces(std::size_t length, std::size_t piece) { return (length + piece - 1) / piece; }

}  // namespace

bool ReducedJpegDecoder::decode(Bytes file, const DecodePlan& plan, const Box& region,
                                std::span<std::uint8_t> rgb) {
  entropy_time_ = {};
  const std::optional<BaselineJpeg> jpeg =
      plan.format == Format::kJpeg ? read_baseline_jpeg(file) : std::nullopt;
  if (!jpeg || static_cast<int>(pieces(jpeg->width, plan.reduction)) != plan.width ||
      static_cast<int>(pieces(jpeg->height, plan.reduction)) != plan.height) {
    return false;
  }
  const Clock::time_point start = Clock::now();
  const bool sound = set_up(*jpeg, plan, region) && read_units(plan);
  entropy_time_ += Clock::now() - start;
  if (sound) {
    write_rows(region, rgb);
  }
  return sound;
}

bool ReducedJpegDecoder::set_up(const BaselineJpeg& jpeg, const DecodePlan& plan,
                                const Box& region) {
  const int unit_width = jpeg.components[0].blocks_across * 8 / plan.reduction;
  const int unit_height = jpeg.components[0].blocks_down * 8 / plan.reduction;
  kept_ = {.left = region.left / unit_width, .top = region.top / unit_height};
  kept_.width = (region.left + region.width - 1) / unit_width + 1 - kept_.left;
  kept_.height = (region.top + region.height - 1) / unit_height + 1 - kept_.top;
  const std::size_t strip_units =
      pieces(static_cast<std::size_t>(kept_.width) * kept_.height, kUnitsAtOnce) * kUnitsAtOnce;

  planes_ = std::span(all_planes_).first(jpeg.component_count);
  std::array<std::size_t, 3> last_places{};
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    const JpegComponent& component = jpeg.components[index];
    const int width = unit_width / component.blocks_across;
    const int height = unit_height / component.blocks_down;
    if (width > 16 || height > 16) {
      return false;
    }
    Plane& plane = planes_[index];
    plane.idct = ReducedIdct(std::min(width, 8), std::min(height, 8), component.quantisation);
    plane.unit_width = plane.idct.width() * component.blocks_across;
    plane.unit_height = plane.idct.height() * component.blocks_down;
    plane.stride = strip_units * plane.unit_width + kStagger;
    plane.pixels = plane.storage.take(plane.stride * plane.unit_height);
    last_places[index] = plane.idct.last_place();
  }
  return units_.start(jpeg, last_places);
}

bool ReducedJpegDecoder::read_units(const DecodePlan& plan) {
  const std::size_t across = pieces(plan.width, planes_[0].unit_width);
  const std::size_t down = pieces(plan.height, planes_[0].unit_height);
  const std::size_t wanted = static_cast<std::size_t>(kept_.width) * kept_.height;
  std::size_t passed = 0;
  for (std::size_t done = 0; done < wanted;) {
    const std::size_t column = done % kept_.width;
    const std::size_t lane = done % kUnitsAtOnce;
    const std::size_t next = (kept_.top + done / kept_.width) * across + kept_.left + column;
    const std::size_t count = std::min(kept_.width - column, kUnitsAtOnce - lane);
    if (!units_.skip(next - passed) || !units_.read(lane, count)) {
      return false;
    }
    passed = next + count;
    done += count;
    if (done % kUnitsAtOnce == 0 || done == wanted) {
      const Clock::time_point start = Clock::now();
      transform_units(done - count - lane);
      entropy_time_ -= Clock::now() - start;
    }
  }
  return passed < across * down || units_.used_up_scan();
}

void ReducedJpegDecoder::transform_units(std::size_t first_unit) {
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    const Plane& plane = planes_[index];
    BlockGroup* group = units_.groups(index).data();
    for (std::size_t y = 0; y < plane.unit_height; y += plane.idct.height()) {
      for (std::size_t x = 0; x < plane.unit_width; x += plane.idct.width()) {
        const std::size_t start = y * plane.stride + first_unit * plane.unit_width;
        plane.idct.transform(*group++, &plane.pixels[start + x * kUnitsAtOnce], plane.stride,
                             instructions_);
      }
    }
  }
}

// A row of the kept units, with as many samples as luma has.
const std::uint8_t* ReducedJpegDecoder::full_row(Plane& plane, std::size_t y) {
  const std::size_t width = kept_.width * plane.unit_width;
  const auto row = [&](std::size_t own_y) {
    return &plane.pixels[own_y % plane.unit_height * plane.stride +
                         own_y / plane.unit_height * width];
  };
  const bool wider = plane.unit_width < planes_[0].unit_width;
  const bool taller = plane.unit_height < planes_[0].unit_height;
  if (!wider && !taller) {
    return row(y);
  }
  const std::size_t near = taller ? y / 2 : y;
  const std::size_t last = kept_.height * plane.unit_height - 1;
  const std::size_t far = !taller      ? near
                          : y % 2 == 1 ? std::min(near + 1, last)
                                       : std::max<std::size_t>(near, 1) - 1;
  std::uint8_t* doubled = plane.doubled_row.take(2 * width).data();
  upsample_chroma({row(near), row(far), width, wider}, doubled, instructions_);
  return doubled;
}

void ReducedJpegDecoder::write_rows(const Box& region, std::span<std::uint8_t> rgb) {
  const std::size_t left = region.left % planes_[0].unit_width;
  const std::size_t top = region.top % planes_[0].unit_height;
  const std::size_t width = region.width;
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
