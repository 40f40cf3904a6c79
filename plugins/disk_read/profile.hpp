// The spread of a dataset's sizes and formats.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "listing.hpp"
#include "spec/dataset_profile.hpp"

namespace funnel::disk {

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

  [[nodiscard]] const Spread& bytes() const { return bytes_; }
  [[nodiscard]] HeaderSample sample() const;
  // The one of the sample with the median count of pixels. All zero if there is none.
  [[nodiscard]] Picture median_picture() const;
  // The ids of the five items with the most bytes, and then of up to three of the sample with far
  // more pixels than the median.
  [[nodiscard]] std::vector<std::uint64_t> likely_costliest() const;
  // For kProfileFact.
  [[nodiscard]] std::string text() const;

 private:
  const Listing* listing_;
  Spread bytes_;
  std::vector<std::uint64_t> largest_;
  HeaderSample counts_;
  std::vector<Picture> pictures_;
};

}  // namespace funnel::disk
