// Takes a scan's units (MCUs) in order, and keeps their coefficients or passes over them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/reduced_jpeg/baseline_jpeg.hpp"
#include "image/reduced_jpeg/block_reader.hpp"

namespace funnel::image {

// Each call is false if the file has a flaw.
class UnitReader {
 public:
  explicit UnitReader(Instructions instructions) : instructions_(instructions) {}

  // Of each component, the coefficients up to that zigzag place are wanted.
  bool start(const BaselineJpeg& jpeg, const std::array<std::size_t, 3>& last_places);
  // Into the groups, from this unit of their kLanes on.
  bool read(std::size_t first, std::size_t count);
  bool skip(std::size_t count);
  // After the last unit. Data that is left over is a sign of damage.
  [[nodiscard]] bool used_up_scan() const;

  // The component's blocks of kLanes units, row by row.
  std::span<BlockGroup> groups(std::size_t component) { return components_[component].groups; }

 private:
  struct Component {
    HuffmanTable dc_table;
    HuffmanTable ac_table;
    // Cb and Cr nearly always share their codes, and one copy leaves more room in the cache.
    const Component* tables = nullptr;
    std::size_t blocks_across = 0;
    std::size_t blocks_down = 0;
    std::size_t last_place = 0;
    std::int16_t last_dc = 0;
    std::vector<BlockGroup> groups;
  };

  [[nodiscard]] bool used_up_interval() const;
  bool start_interval();
  template <typename Take>
  bool take_units(std::size_t count, const Take& take);

  Instructions instructions_;
  std::array<Component, 3> all_components_;
  std::span<Component> components_;
  ScanBits scan_;
  std::optional<BlockReader> reader_;
  std::size_t units_per_interval_ = 0;
  std::size_t units_left_ = 0;  // in this interval
  std::size_t intervals_begun_ = 0;
};

}  // namespace funnel::image
