// What a dataset's files are like, as a source gives it in a funnel_profile.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace funnel {

// Each is a value that some item has. All are zero if there is no item.
struct Spread {
  std::uint64_t min = 0;
  std::uint64_t p10 = 0;
  std::uint64_t median = 0;
  std::uint64_t p90 = 0;
  std::uint64_t max = 0;
};

struct LargeItem {
  std::string path;
  std::uint64_t bytes = 0;
};

// A share of progressive JPEGs that slows a decoder by about a tenth.
inline constexpr double kNotableProgressiveShare = 0.1;

// From the headers of some of the items.
struct HeaderSample {
  std::uint64_t items = 0;
  // These are in none of the other figures.
  std::uint64_t unreadable = 0;
  std::map<std::string, std::uint64_t> formats;
  std::uint64_t progressive_jpegs = 0;
  Spread width;
  Spread height;
  Spread pixels;

  [[nodiscard]] std::uint64_t jpegs() const {
    const auto found = formats.find("jpeg");
    return found == formats.end() ? 0 : found->second;
  }
  // Of all the sampled items.
  [[nodiscard]] double progressive_share() const {
    return items > 0 ? static_cast<double>(progressive_jpegs) / static_cast<double>(items) : 0;
  }
};

struct DatasetProfile {
  // Both cover every item that is there.
  Spread bytes;
  std::vector<LargeItem> largest;
  HeaderSample sample;
};

}  // namespace funnel
