#include "prepare/shrinker.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace funnel::prepare {

namespace {

// A photo has more levels of grey, or more colours, than these.
constexpr std::size_t kMostLabelsInGrey = 32;
constexpr std::size_t kMostLabelsInColour = 256;

bool has_few_values(const Raster& raster) {
  const std::size_t step = raster.pixel_bits / 8;
  const bool may_have_colour = raster.sample == Sample::kByte && step >= 3;
  std::size_t most = kMostLabelsInGrey;
  std::unordered_set<std::string_view> values;
  std::string_view last;
  for (std::size_t start = 0; start < raster.bytes.size(); start += step) {
    const std::string_view pixel(reinterpret_cast<const char*>(&raster.bytes[start]), step);
    if (std::exchange(last, pixel) == pixel || !values.insert(pixel).second) {
      continue;
    }
    if (may_have_colour && (pixel[0] != pixel[1] || pixel[0] != pixel[2])) {
      most = kMostLabelsInColour;
    }
    if (values.size() > most) {
      return false;
    }
  }
  return true;
}

// Counts runs of one value and not pixels, since a photo may have a plain background. Most of a
// photo's runs are still one pixel long.
bool has_flat_regions(const Raster& raster) {
  constexpr std::uint64_t kMostRows = 128;
  const std::size_t step = raster.pixel_bits / 8;
  const std::uint64_t rows = std::min(raster.height, kMostRows);
  std::uint64_t runs = 0;
  std::uint64_t lone_pixels = 0;
  for (std::uint64_t index = 0; index < rows; ++index) {
    const std::uint8_t* row = raster.row(pixel_under(index, raster.height, rows));
    for (std::uint64_t start = 0, x = 1; x < raster.width; ++x) {
      if (std::memcmp(row + (x * step), row + (start * step), step) != 0) {
        ++runs;
        lone_pixels += x - std::exchange(start, x) == 1 ? 1 : 0;
      }
    }
  }
  return 3 * runs <= rows * raster.width && 3 * lone_pixels <= runs;
}

bool holds_labels(std::span<const Raster> planes) {
  const Raster& first = planes.front();
  // One deep channel is most often ids or depths, and holes in those are marked by a value.
  const bool is_one_deep_channel = planes.size() == 1 &&
                                   first.pixel_bits == (first.sample == Sample::kFloat ? 32 : 16) &&
                                   first.sample != Sample::kByte;
  return first.sample == Sample::kCode || is_one_deep_channel ||
         std::ranges::all_of(planes, [](const Raster& plane) {
           return has_flat_regions(plane) || has_few_values(plane);
         });
}

}  // namespace

std::vector<Raster> Shrinker::shrink(std::span<const Raster> planes, bool was_lossy) {
  const Raster& first = planes.front();
  const bool found = is_mask_ == IsMask::kByContent && !was_lossy && holds_labels(planes);
  const bool blends = !found && !is_named_mask() && first.sample != Sample::kCode;
  found_mask_ = found_mask_ || found;
  blended_bits_ = blends ? first.pixel_bits : 0;
  std::vector<Raster> small;
  for (const Raster& plane : planes) {
    small.push_back(
        (blends ? blended : nearest_neighbours)(plane, with_shorter_side(plane.size(), side_)));
  }
  return small;
}

}  // namespace funnel::prepare
