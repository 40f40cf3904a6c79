// Gathers the coefficients of some units from all of a progressive JPEG's scans. It reads each scan
// only as far as those units. Of the other blocks there, it keeps only which places are not zero.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/box.hpp"
#include "image/instructions.hpp"
#include "image/reduced_jpeg/jpeg_headers.hpp"
#include "image/reduced_jpeg/progressive_blocks.hpp"

namespace funnel::image {

class ProgressiveReader {
 public:
  explicit ProgressiveReader(Instructions instructions) : instructions_(instructions) {}

  // The headers are those of the first scan. False if the file has a flaw, or leaves out any bit of
  // a coefficient: libjpeg then smooths the picture.
  bool read(JpegHeaders& headers, const Box& kept_units);

  // The kept units' rows lie end to end.
  BlockGroup* batch(std::size_t component, std::size_t index) {
    Component& own = components_[component];
    return &own.groups[index * own.across * own.down];
  }

 private:
  static constexpr std::uint8_t kUnread = 255;

  struct Component {
    HuffmanTable table;
    std::size_t across = 0;  // blocks in a unit
    std::size_t down = 0;
    std::size_t columns = 0;  // blocks in a scan of this component alone
    std::size_t rows = 0;
    std::array<std::uint8_t, 64> shifts{};  // by place: that of its last scan
    std::vector<std::uint64_t> nonzero;     // by block
    // The last group of each takes the writes of the blocks that are not kept.
    std::vector<BlockGroup> groups;
    std::vector<Corrections> corrections;
    int last_dc = 0;
  };

  void set_up(const JpegFrame& frame);
  bool follows_in_order(const JpegScan& scan);
  [[nodiscard]] std::size_t lanes_before_block(const Component& component, std::size_t x,
                                               std::size_t y) const;
  template <typename Take>
  bool take_rows(std::size_t columns, std::size_t rows, std::size_t wanted_rows, const Take& take);
  bool read_dc(const JpegFrame& frame, const JpegScan& scan);
  void read_dc_blocks(BlockReader& reader, const JpegScan& scan, Component& component,
                      const Box& blocks);
  bool read_ac(const JpegScan& scan);

  Instructions instructions_;
  Box kept_;
  std::array<Component, 3> components_;
  ScanBits bits_;
};

}  // namespace funnel::image
