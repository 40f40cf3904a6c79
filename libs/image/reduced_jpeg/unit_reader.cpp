#include "image/reduced_jpeg/unit_reader.hpp"

namespace funnel::image {
namespace {

bool share_codes(const JpegScan::Part& one, const JpegScan::Part& other) {
  return one.dc_codes.data() == other.dc_codes.data() &&
         one.ac_codes.data() == other.ac_codes.data();
}

}  // namespace

bool UnitReader::start(const JpegFrame& frame, const JpegScan& scan) {
  components_ = std::span(all_components_).first(frame.component_count);
  for (std::size_t index = 0; index < components_.size(); ++index) {
    const JpegScan::Part& part = scan.parts[index];
    Component& component = components_[index];
    if (index > 0 && share_codes(part, scan.parts[index - 1])) {
      component.tables = components_[index - 1].tables;
    } else {
      component.dc_table.assign(part.dc_codes, HuffmanTable::Kind::kDc);
      component.ac_table.assign(part.ac_codes, HuffmanTable::Kind::kAc);
      component.tables = &component;
    }
    component.blocks_across = frame.components[index].blocks_across;
    component.blocks_down = frame.components[index].blocks_down;
    component.last_dc = 0;
    component.groups.assign(component.blocks_across * component.blocks_down, {});
  }
  if (!scan_.assign(scan) || !scan_.ends_image()) {
    return false;
  }
  reader_.emplace(scan_.start());
  return true;
}

// take(reader, component, unit) takes that component's blocks.
template <typename Take>
bool UnitReader::take_components(std::size_t count, const Take& take) {
  return run_with(instructions_, [&] {
    return reader_ &&
           take_units(scan_, *reader_, count, [&](BlockReader& reader, bool restarted, auto unit) {
             for (Component& component : components_) {
               if (restarted) {
                 component.last_dc = 0;
               }
               take(reader, component, unit);
             }
           });
  });
}

bool UnitReader::read(std::size_t first, std::size_t count) {
  return take_components(count, [first](BlockReader& reader, Component& component, auto unit) {
    const Component& tables = *component.tables;
    const std::size_t across = component.blocks_across;
    for (std::size_t row = 0; row < component.blocks_down; ++row) {
      std::int16_t* lane =
          lane_at(component.groups.data(), lanes_before(first + unit, row, across));
      for (const std::int16_t* end = lane + across; lane != end; ++lane) {
        *lane = component.last_dc =
            static_cast<std::int16_t>(component.last_dc + reader.read_dc_change(tables.dc_table));
        reader.read_ac(tables.ac_table, lane);
      }
    }
  });
}

bool UnitReader::skip(std::size_t count) {
  return take_components(count, [](BlockReader& reader, Component& component, auto /*unit*/) {
    const Component& tables = *component.tables;
    for (std::size_t left = component.blocks_across * component.blocks_down; left > 0; --left) {
      component.last_dc =
          static_cast<std::int16_t>(component.last_dc + reader.read_dc_change(tables.dc_table));
      reader.skip_ac(tables.ac_table);
    }
  });
}

}  // namespace funnel::image
