#include "image/reduced_jpeg/reduced_jpeg.hpp"

#include <algorithm>
#include <limits>

#include "image/reduced_jpeg/colour_rows.hpp"

namespace funnel::image {
namespace {

constexpr std::size_t kUnitsAtOnce = BlockGroup::kLanes;

std::size_t pieces(std::size_t length, std::size_t piece) { return (length + piece - 1) / piece; }

bool share_codes(const JpegComponent& one, const JpegComponent& other) {
  return one.dc_codes.data() == other.dc_codes.data() &&
         one.ac_codes.data() == other.ac_codes.data();
}

bool is_padding(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0 || byte == 0xFF; });
}

}  // namespace

bool ReducedJpegDecoder::decode(Bytes file, const DecodePlan& plan, std::span<std::uint8_t> rgb) {
  if (plan.format != Format::kJpeg || plan.reduction == 1) {
    return false;
  }
  const std::optional<BaselineJpeg> jpeg = read_baseline_jpeg(file);
  if (!jpeg || static_cast<int>(pieces(jpeg->width, plan.reduction)) != plan.width ||
      static_cast<int>(pieces(jpeg->height, plan.reduction)) != plan.height ||
      !set_up(*jpeg, plan.reduction) || !scan_.assign(jpeg->scan)) {
    return false;
  }
  while (!rgb.empty()) {
    for (std::size_t unit = 0; unit < units_across_; unit += kUnitsAtOnce) {
      const std::size_t count = std::min(kUnitsAtOnce, units_across_ - unit);
      if (!run_with(instructions_, [&] { return read_units(count); })) {
        return false;
      }
      transform_units(unit);
    }
    const std::size_t bytes = std::min(unit_height_ * plan.row_bytes(), rgb.size());
    write_rows(rgb.first(bytes), plan.row_bytes());
    rgb = rgb.subspan(bytes);
  }
  return used_up_interval() &&
         std::ranges::all_of(std::span(scan_.intervals()).subspan(intervals_begun_), is_padding);
}

bool ReducedJpegDecoder::set_up(const BaselineJpeg& jpeg, int reduction) {
  const JpegComponent& luma = jpeg.components[0];
  unit_width_ = luma.blocks_across * 8 / reduction;
  unit_height_ = luma.blocks_down * 8 / reduction;
  units_across_ = pieces(pieces(jpeg.width, reduction), unit_width_);
  stride_ = pieces(units_across_, kUnitsAtOnce) * kUnitsAtOnce * unit_width_;
  units_per_interval_ =
      jpeg.restart_interval > 0 ? jpeg.restart_interval : std::numeric_limits<std::size_t>::max();
  units_left_ = 0;
  intervals_begun_ = 0;

  planes_ = std::span(all_planes_).first(jpeg.component_count);
  for (std::size_t index = 0; index < planes_.size(); ++index) {
    const JpegComponent& component = jpeg.components[index];
    Plane& plane = planes_[index];
    const int width = static_cast<int>(unit_width_) / component.blocks_across;
    const int height = static_cast<int>(unit_height_) / component.blocks_down;
    if (width > 8 || height > 8) {
      return false;
    }
    if (index > 0 && share_codes(component, jpeg.components[index - 1])) {
      table_owners_[index] = table_owners_[index - 1];
    } else if (plane.dc_table.assign(component.dc_codes, HuffmanTable::Kind::kDc) &&
               plane.ac_table.assign(component.ac_codes, HuffmanTable::Kind::kAc)) {
      table_owners_[index] = &plane;
    } else {
      return false;
    }
    plane.idct = ReducedIdct(width, height, component.quantisation);
    plane.blocks_across = component.blocks_across;
    plane.blocks_down = component.blocks_down;
    plane.groups.assign(plane.blocks_across * plane.blocks_down, {});
    plane.pixels = plane.storage.take(stride_ * unit_height_).data();
  }
  return true;
}

// Data that is left over is a sign of damage.
bool ReducedJpegDecoder::used_up_interval() const {
  const Bytes interval = scan_.intervals()[intervals_begun_ - 1];
  return is_padding(interval.subspan(reader_->position() - interval.data()));
}

bool ReducedJpegDecoder::start_interval() {
  if (intervals_begun_ == scan_.intervals().size() ||
      (intervals_begun_ > 0 && !used_up_interval())) {
    return false;
  }
  reader_.emplace(scan_.intervals()[intervals_begun_++].data());
  units_left_ = units_per_interval_;
  for (Plane& plane : planes_) {
    plane.last_dc = 0;
  }
  return true;
}

bool ReducedJpegDecoder::read_units(std::size_t count) {
  for (std::size_t unit = 0; unit < count; ++unit, --units_left_) {
    if (units_left_ == 0 && !start_interval()) {
      return false;
    }
    BlockReader reader = *reader_;  // a local copy can live in registers
    for (std::size_t index = 0; index < planes_.size(); ++index) {
      Plane& plane = planes_[index];
      const Plane& tables = *table_owners_[index];
      const std::size_t across = plane.blocks_across;
      for (std::size_t row = 0; row < plane.blocks_down; ++row) {
        // A unit never straddles two groups, since its width divides theirs.
        const std::size_t block = (row * kUnitsAtOnce + unit) * across;
        std::int16_t* lane =
            &plane.groups[block / BlockGroup::kLanes].coefficients[block % BlockGroup::kLanes];
        for (const std::int16_t* end = lane + across; lane != end; ++lane) {
          *lane = plane.last_dc =
              static_cast<std::int16_t>(plane.last_dc + reader.read_dc_change(tables.dc_table));
          reader.read_ac(tables.ac_table, plane.idct.last_place(), lane);
        }
      }
    }
    const Bytes interval = scan_.intervals()[intervals_begun_ - 1];
    if (reader.met_unknown_code() || reader.position() > interval.data() + interval.size()) {
      return false;
    }
    *reader_ = reader;
  }
  return true;
}

void ReducedJpegDecoder::transform_units(std::size_t first_unit) {
  for (Plane& plane : planes_) {
    BlockGroup* group = plane.groups.data();
    for (std::size_t row = 0; row < plane.blocks_down; ++row) {
      std::uint8_t* pixels =
          plane.pixels + row * plane.idct.height() * stride_ + first_unit * unit_width_;
      for (std::size_t column = 0; column < plane.blocks_across; ++column) {
        plane.idct.transform(*group++, pixels, stride_, instructions_);
        pixels += BlockGroup::kLanes * plane.idct.width();
      }
    }
  }
}

void ReducedJpegDecoder::write_rows(std::span<std::uint8_t> rgb, std::size_t row_bytes) const {
  for (std::size_t start = 0; !rgb.empty(); start += stride_, rgb = rgb.subspan(row_bytes)) {
    const std::uint8_t* luma = planes_[0].pixels + start;
    if (planes_.size() == 1) {
      grey_to_rgb(luma, row_bytes / 3, rgb.data(), instructions_);
    } else {
      ycbcr_to_rgb({luma, planes_[1].pixels + start, planes_[2].pixels + start}, row_bytes / 3,
                   rgb.data(), instructions_);
    }
  }
}

}  // namespace funnel::image
