// The spread of a dataset's sizes and formats.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dataset/listing.hpp"
#include "funnel/plugin.h"

namespace funnel::disk {

// The minimum, the 10th percentile, the median, the 90th percentile and the maximum.
using Spread = std::array<std::uint64_t, FUNNEL_SPREAD_SIZE>;
inline constexpr std::size_t kMedian = 2;

class Profiler {
 public:
  struct Picture {
    std::uint64_t id;
    std::uint64_t width;
    std::uint64_t height;
    [[nodiscard]] std::uint64_t pixels() const { return width * height; }
  };

  explicit Profiler(const Listing& listing);

  // Both add an item to the sample.
  void inspect(std::uint64_t id, std::span<const std::uint8_t> content);
  void add_unreadable();

  [[nodiscard]] std::uint64_t median_bytes() const { return bytes_[kMedian]; }
  // The one of the sample with the median count of pixels. All zero if there is none.
  [[nodiscard]] Picture median_picture() const;
  // The ids of the five items with the most bytes, and then of up to three of the sample with far
  // more pixels than the median.
  [[nodiscard]] std::vector<std::uint64_t> likely_costliest() const;
  // The profile points into this object.
  void describe(funnel_profile& profile) const;

 private:
  void count_format(const char* name);

  const Listing* listing_;
  Spread bytes_;
  std::vector<std::uint64_t> largest_;
  std::vector<std::uint64_t> largest_bytes_;
  std::vector<const char*> format_names_;
  std::vector<std::uint64_t> format_items_;
  std::uint64_t unreadable_ = 0;
  std::uint64_t progressive_jpegs_ = 0;
  std::vector<Picture> pictures_;
};

}  // namespace funnel::disk
