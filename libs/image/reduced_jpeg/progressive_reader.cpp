#include "image/reduced_jpeg/progressive_reader.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace funnel::image {

bool ProgressiveReader::read(JpegHeaders& headers, const Box& kept_units) {
  kept_ = kept_units;
  const JpegFrame frame = headers.frame();
  set_up(frame);
  do {
    const JpegScan& scan = headers.scan();
    if (!follows_in_order(scan) || !bits_.assign(scan) ||
        !(scan.first_place == 0 ? read_dc(frame, scan) : read_ac(scan))) {
      return false;
    }
  } while (!bits_.ends_image() && headers.read_next(bits_.rest()));
  return bits_.ends_image() &&
         std::ranges::all_of(
             std::span(components_).first(frame.component_count),
             [](const Component& each) { return std::ranges::max(each.shifts) == 0; });
}

void ProgressiveReader::set_up(const JpegFrame& frame) {
  const std::size_t batches =
      (static_cast<std::size_t>(kept_.width) * kept_.height - 1) / BlockGroup::kLanes + 1;
  const JpegComponent& luma = frame.components[0];
  for (std::size_t index = 0; index < frame.component_count; ++index) {
    const JpegComponent& stored = frame.components[index];
    Component& component = components_[index];
    component.across = stored.blocks_across;
    component.down = stored.blocks_down;
    component.columns = (frame.width * stored.blocks_across - 1) / (8 * luma.blocks_across) + 1;
    component.rows = (frame.height * stored.blocks_down - 1) / (8 * luma.blocks_down) + 1;
    component.shifts.fill(kUnread);
    component.nonzero.assign(component.columns * component.down * (kept_.top + kept_.height), 0);
    component.groups.assign(batches * component.across * component.down + 1, {});
    component.corrections.resize(component.groups.size());
  }
}

// A place's first scan gives its high bits, and each later one the next bit. The DC comes first.
bool ProgressiveReader::follows_in_order(const JpegScan& scan) {
  for (const JpegScan::Part& part : std::span(scan.parts).first(scan.part_count)) {
    auto& shifts = components_[part.component].shifts;
    for (unsigned place = scan.first_place; place <= scan.last_place; ++place) {
      if (shifts[place] != (scan.known_shift == 0 ? kUnread : scan.known_shift)) {
        return false;
      }
      shifts[place] = static_cast<std::uint8_t>(scan.shift);
    }
    if (shifts[0] == kUnread) {
      return false;
    }
  }
  return true;
}

// Units have a power of two of blocks each way, and shifting is far quicker than dividing.
std::size_t ProgressiveReader::lanes_before_block(const Component& component, std::size_t x,
                                                  std::size_t y) const {
  constexpr std::size_t kLanes = BlockGroup::kLanes;
  const std::size_t column = (x >> std::countr_zero(component.across)) - kept_.left;
  const std::size_t row = (y >> std::countr_zero(component.down)) - kept_.top;
  if (column >= static_cast<std::size_t>(kept_.width) ||
      row >= static_cast<std::size_t>(kept_.height)) {
    return (component.groups.size() - 1) * kLanes;
  }
  const std::size_t unit = row * kept_.width + column;
  const std::size_t rows_before = unit / kLanes * component.down + (y & (component.down - 1));
  return lanes_before(unit % kLanes, rows_before, component.across) + (x & (component.across - 1));
}

// Calls take(reader, restarted, x, y) for each unit of the scan's first rows.
template <typename Take>
bool ProgressiveReader::take_rows(std::size_t columns, std::size_t rows, std::size_t wanted_rows,
                                  const Take& take) {
  BlockReader kept(bits_.start());
  for (std::size_t y = 0; y < std::min(rows, wanted_rows); ++y) {
    if (!take_units(bits_, kept, columns, [&](BlockReader& reader, bool restarted, std::size_t x) {
          take(reader, restarted, x, y);
        })) {
      return false;
    }
  }
  return wanted_rows < rows || bits_.is_used_up(kept.position());
}

bool ProgressiveReader::read_dc(const JpegFrame& frame, const JpegScan& scan) {
  const auto parts = std::span(scan.parts).first(scan.part_count);
  for (const JpegScan::Part& part : parts) {
    Component& component = components_[part.component];
    component.last_dc = 0;
    if (scan.known_shift == 0) {
      component.table.assign(part.dc_codes, HuffmanTable::Kind::kDc);
    }
  }
  // In a scan of one component, each block is a unit.
  const bool alone = parts.size() == 1;
  const auto take = [&](BlockReader& reader, bool restarted, std::size_t x, std::size_t y) {
    for (const JpegScan::Part& part : parts) {
      Component& component = components_[part.component];
      const int across = alone ? 1 : static_cast<int>(component.across);
      const int down = alone ? 1 : static_cast<int>(component.down);
      component.last_dc = restarted ? 0 : component.last_dc;
      read_dc_blocks(reader, scan, component,
                     {static_cast<int>(x) * across, static_cast<int>(y) * down, across, down});
    }
  };
  const Component& first = components_[parts[0].component];
  const std::size_t columns = alone ? first.columns : frame.units_across();
  const std::size_t rows = alone ? first.rows : frame.units_down();
  const std::size_t wanted_rows = (kept_.top + kept_.height) * (alone ? first.down : 1);
  return run_with(instructions_, [&] { return take_rows(columns, rows, wanted_rows, take); });
}

void ProgressiveReader::read_dc_blocks(BlockReader& reader, const JpegScan& scan,
                                       Component& component, const Box& blocks) {
  for (int y = blocks.top; y < blocks.top + blocks.height; ++y) {
    std::int16_t* lane =
        lane_at(component.groups.data(), lanes_before_block(component, blocks.left, y));
    for (const std::int16_t* end = lane + blocks.width; lane != end; ++lane) {
      if (scan.known_shift == 0) {
        component.last_dc += reader.read_dc_change(component.table);
        reader.note_flaw(component.last_dc != static_cast<std::int16_t>(component.last_dc));
        *lane = static_cast<std::int16_t>(component.last_dc * (1 << scan.shift));
      } else {
        *lane =
            static_cast<std::int16_t>(*lane | static_cast<int>(reader.take_bits(1) << scan.shift));
      }
    }
  }
}

bool ProgressiveReader::read_ac(const JpegScan& scan) {
  Component& component = components_[scan.parts[0].component];
  component.table.assign(scan.parts[0].ac_codes, HuffmanTable::Kind::kProgressiveAc);
  return run_with(instructions_, [&] {
    BandReader band(component.table, scan);
    const bool refines = scan.known_shift != 0;
    const auto take = [&](BlockReader& reader, bool restarted, std::size_t x, std::size_t y) {
      if (restarted) {
        band.restart();
      }
      std::uint64_t& nonzero = component.nonzero[y * component.columns + x];
      const std::size_t lanes = lanes_before_block(component, x, y);
      std::int16_t* const lane = lane_at(component.groups.data(), lanes);
      if (refines) {
        band.refine(reader, nonzero, lane, component.corrections[lanes / BlockGroup::kLanes],
                    lanes % BlockGroup::kLanes);
      } else {
        band.read(reader, nonzero, lane);
      }
    };
    const bool sound = take_rows(component.columns, component.rows,
                                 (kept_.top + kept_.height) * component.down, take);
    for (std::size_t index = 0; refines && index + 1 < component.groups.size(); ++index) {
      band.correct(component.groups[index], component.corrections[index]);
    }
    return sound;
  });
}

}  // namespace funnel::image
