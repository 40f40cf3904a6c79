#include "image/reduced_jpeg/unit_reader.hpp"

#include <algorithm>
#include <limits>

namespace funnel::image {
namespace {

bool share_codes(const JpegComponent& one, const JpegComponent& other) {
  return one.dc_codes.data() == other.dc_codes.data() &&
         one.ac_codes.data() == other.ac_codes.data();
}

bool is_padding(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0 || byte == 0xFF; });
}

}  // namespace

bool UnitReader::start(const BaselineJpeg& jpeg, const std::array<std::size_t, 3>& last_places) {
  units_per_interval_ =
      jpeg.restart_interval > 0 ? jpeg.restart_interval : std::numeric_limits<std::size_t>::max();
  units_left_ = 0;
  intervals_begun_ = 0;
  components_ = std::span(all_components_).first(jpeg.component_count);
  for (std::size_t index = 0; index < components_.size(); ++index) {
    const JpegComponent& stored = jpeg.components[index];
    Component& component = components_[index];
    if (index > 0 && share_codes(stored, jpeg.components[index - 1])) {
      component.tables = components_[index - 1].tables;
    } else if (component.dc_table.assign(stored.dc_codes, HuffmanTable::Kind::kDc) &&
               component.ac_table.assign(stored.ac_codes, HuffmanTable::Kind::kAc)) {
      component.tables = &component;
    } else {
      return false;
    }
    component.blocks_across = stored.blocks_across;
    component.blocks_down = stored.blocks_down;
    component.last_place = last_places[index];
    component.groups.assign(component.blocks_across * component.blocks_down, {});
  }
  return scan_.assign(jpeg.scan);
}

bool UnitReader::used_up_interval() const {
  const Bytes interval = scan_.intervals()[intervals_begun_ - 1];
  return is_padding(interval.subspan(reader_->position() - interval.data()));
}

bool UnitReader::used_up_scan() const {
  return used_up_interval() &&
         std::ranges::all_of(std::span(scan_.intervals()).subspan(intervals_begun_), is_padding);
}

bool UnitReader::start_interval() {
  if (intervals_begun_ == scan_.intervals().size() ||
      (intervals_begun_ > 0 && !used_up_interval())) {
    return false;
  }
  reader_.emplace(scan_.intervals()[intervals_begun_++].data());
  units_left_ = units_per_interval_;
  for (Component& component : components_) {
    component.last_dc = 0;
  }
  return true;
}

// take(reader, component, unit) takes that component's blocks.
template <typename Take>
bool UnitReader::take_units(std::size_t count, const Take& take) {
  return run_with(instructions_, [&] {
    for (std::size_t unit = 0; unit < count; ++unit, --units_left_) {
      if (units_left_ == 0 && !start_interval()) {
        return false;
      }
      BlockReader reader = *reader_;  // a local copy can live in registers
      for (Component& component : components_) {
        take(reader, component, unit);
      }
      const Bytes interval = scan_.intervals()[intervals_begun_ - 1];
      if (reader.met_unknown_code() || reader.position() > interval.data() + interval.size()) {
        return false;
      }
      *reader_ = reader;
    }
    return true;
  });
}

bool UnitReader::read(std::size_t first, std::size_t count) {
  return take_units(count, [first](BlockReader& reader, Component& component, std::size_t unit) {
    const Component& tables = *component.tables;
    const std::size_t across = component.blocks_across;
    for (std::size_t row = 0; row < component.blocks_down; ++row) {
      // A unit never straddles two groups, since its width divides theirs.
      const std::size_t block = (row * BlockGroup::kLanes + first + unit) * across;
      std::int16_t* lane =
          &component.groups[block / BlockGroup::kLanes].coefficients[block % BlockGroup::kLanes];
      for (const std::int16_t* end = lane + across; lane != end; ++lane) {
        *lane = component.last_dc =
            static_cast<std::int16_t>(component.last_dc + reader.read_dc_change(tables.dc_table));
        reader.read_ac(tables.ac_table, component.last_place, lane);
      }
    }
  });
}

bool UnitReader::skip(std::size_t count) {
  return take_units(count, [](BlockReader& reader, Component& component, std::size_t /*unit*/) {
    const Component& tables = *component.tables;
    for (std::size_t left = component.groups.size(); left > 0; --left) {
      component.last_dc =
          static_cast<std::int16_t>(component.last_dc + reader.read_dc_change(tables.dc_table));
      reader.skip_ac(tables.ac_table);
    }
  });
}

}  // namespace funnel::image
