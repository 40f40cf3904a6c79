#include "profile.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "dataset/datum.hpp"
#include "funnel/cpp/context.hpp"
#include "image/formats/image_header.hpp"

namespace funnel::disk {

namespace {

// Of an even count, the median is the upper of the middle two.
Spread spread_of(std::vector<std::uint64_t> sizes) {
  if (sizes.empty()) {
    return {};
  }
  const auto at_index = [&sizes](std::size_t index) {
    const auto place = sizes.begin() + static_cast<std::ptrdiff_t>(index);
    std::nth_element(sizes.begin(), place, sizes.end());
    return *place;
  };
  const auto [least, most] = std::ranges::minmax(sizes);
  const std::size_t count = sizes.size();
  return {least, at_index(count / 10), at_index(count / 2), at_index(count * 9 / 10), most};
}

template <typename Item, typename Size>
Spread spread_of(const std::vector<Item>& items, Size size) {
  std::vector<std::uint64_t> sizes(items.size());
  std::ranges::transform(items, sizes.begin(), size);
  return spread_of(std::move(sizes));
}

// An empty file has a size, and a missing one has none.
Spread spread_of_bytes(const Listing& listing) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(listing.items.size());
  std::uint64_t zeros = 0;
  for (const Listing::Item& item : listing.items) {
    if (item.bytes > 0 || ++zeros > listing.unreachable_items) {
      sizes.push_back(item.bytes);
    }
  }
  return spread_of(std::move(sizes));
}

// Largest first, and each file once. Of equal items, the earlier comes first.
std::vector<std::uint64_t> five_largest(const Listing& listing) {
  constexpr std::size_t kMost = 5;
  const auto is_larger = [&](std::uint64_t a, std::uint64_t b) {
    return listing.items[a].bytes > listing.items[b].bytes;
  };
  std::vector<std::uint64_t> ids;
  for (std::uint64_t id = 0; id < listing.items.size(); ++id) {
    if (const Listing::Item& item = listing.items[id]; item.original == id && item.bytes > 0) {
      ids.insert(std::ranges::upper_bound(ids, id, is_larger), id);
      ids.resize(std::min(ids.size(), kMost));
    }
  }
  return ids;
}

const char* key_of(image::Format format) {
  switch (format) {
    case image::Format::kJpeg:
      return "jpeg";
    case image::Format::kPng:
      return "png";
    case image::Format::kWebp:
      return "webp";
    case image::Format::kBmp:
      return "bmp";
    case image::Format::kTiff:
      return "tiff";
  }
  return "other";
}

}  // namespace

Profiler::Profiler(const Listing& listing)
    : listing_(&listing), bytes_(spread_of_bytes(listing)), largest_(five_largest(listing)) {
  for (const std::uint64_t id : largest_) {
    largest_bytes_.push_back(listing.items[id].bytes);
  }
}

void Profiler::count_format(const char* name) {
  const auto index = static_cast<std::size_t>(
      std::ranges::find(format_names_, std::string_view(name)) - format_names_.begin());
  if (index == format_names_.size()) {
    format_names_.push_back(name);
    format_items_.push_back(0);
  }
  ++format_items_[index];
}

void Profiler::inspect(std::uint64_t id, std::span<const std::uint8_t> content) try {
  const Datum datum =
      listing_->format == Listing::Format::lmdb ? parse_datum(content) : Datum{.data = content};
  if (datum.channels > 0) {
    pictures_.push_back({id, datum.width, datum.height});
    count_format("raw");
    return;
  }
  const image::ImageHeader header = image::inspect_image(datum.data);
  pictures_.push_back({id, header.width, header.height});
  count_format(key_of(header.format));
  progressive_jpegs_ += header.progressive ? 1 : 0;
} catch (const Skip&) {
  add_unreadable();
}

void Profiler::add_unreadable() { ++unreadable_; }

Profiler::Picture Profiler::median_picture() const {
  std::vector<Picture> sorted = pictures_;
  // By width too, so that of one size in two orientations the commoner is in the middle.
  std::ranges::sort(sorted, {}, [](const Picture& picture) {
    return std::pair(picture.pixels(), picture.width);
  });
  return sorted.empty() ? Picture{} : sorted[sorted.size() / 2];
}

std::vector<std::uint64_t> Profiler::likely_costliest() const {
  constexpr std::size_t kMostByPixels = 3;
  std::vector<Picture> by_pixels = pictures_;
  std::ranges::stable_sort(by_pixels, std::greater{}, &Picture::pixels);
  by_pixels.resize(std::min(by_pixels.size(), kMostByPixels));
  const std::uint64_t median = median_picture().pixels();
  std::vector<std::uint64_t> ids = largest_;
  for (const Picture& picture : by_pixels) {
    if (picture.pixels() > 2 * median && std::ranges::count(ids, picture.id) == 0) {
      ids.push_back(picture.id);
    }
  }
  return ids;
}

void Profiler::describe(funnel_profile& profile) const {
  std::ranges::copy(bytes_, profile.bytes);
  profile.largest_count = largest_.size();
  profile.largest_ids = largest_.data();
  profile.largest_bytes = largest_bytes_.data();
  profile.sampled = pictures_.size() + unreadable_;
  profile.unreadable = unreadable_;
  profile.progressive_jpegs = progressive_jpegs_;
  std::ranges::copy(spread_of(pictures_, &Picture::width), profile.width);
  std::ranges::copy(spread_of(pictures_, &Picture::height), profile.height);
  std::ranges::copy(spread_of(pictures_, &Picture::pixels), profile.pixels);
  profile.format_count = format_names_.size();
  profile.format_names = format_names_.data();
  profile.format_items = format_items_.data();
}

}  // namespace funnel::disk
