// Takes a sequential scan's units (MCUs) in order, and keeps their coefficients or passes over
// them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/instructions.hpp"
#include "image/reduced_jpeg/block_reader.hpp"
#include "image/reduced_jpeg/jpeg_headers.hpp"

namespace funnel::image {

// Each call is false if the file has a flaw.
class UnitReader {
 public:
  explicit UnitReader(Instructions instructions) : instructions_(instructions) {}

  bool start(const JpegFrame& frame, const JpegScan& scan);
  // Into the batch, from this unit of it on.
  bool read(std::size_t first, std::size_t count);
  bool skip(std::size_t count);
  [[nodiscard]] bool used_up_scan() const {
    return reader_ && scan_.is_used_up(reader_->position());
  }

  BlockGroup* batch(std::size_t component) { return components_[component].groups.data(); }

 private:
  struct Component {
    HuffmanTable dc_table;
    HuffmanTable ac_table;
    // Cb and Cr nearly always share their codes, and one copy leaves more room in the cache.
    const Component* tables = nullptr;
    std::size_t blocks_across = 0;
    std::size_t blocks_down = 0;
    std::int16_t last_dc = 0;
    std::vector<BlockGroup> groups;
  };

  template <typename Take>
  bool take_components(std::size_t count, const Take& take);

  Instructions instructions_;
  std::array<Component, 3> all_components_;
  std::span<Component> components_;
  ScanBits scan_;
  std::optional<BlockReader> reader_;
};

}  // namespace funnel::image
