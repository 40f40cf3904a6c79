#include "profile.hpp"

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <utility>

#include "datum.hpp"
#include "decode/common/image_header.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::disk {

namespace {

// Of an even count, the median is the upper of the middle two.
Spread spread_of(std::vector<std::uint64_t> sizes) {
  if (sizes.empty()) {
    return {};
  }
  const auto at_rank = [&sizes](std::size_t rank) {
    const auto place = sizes.begin() + static_cast<std::ptrdiff_t>(rank);
    std::nth_element(sizes.begin(), place, sizes.end());
    return *place;
  };
  const auto [least, most] = std::ranges::minmax(sizes);
  const std::size_t count = sizes.size();
  return {least, at_rank(count / 10), at_rank(count / 2), at_rank(count * 9 / 10), most};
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

std::string line_of(std::string key, std::initializer_list<std::uint64_t> numbers) {
  for (const std::uint64_t number : numbers) {
    key.append(" ").append(std::to_string(number));
  }
  return key + '\n';
}

std::string spread_line(const char* key, const Spread& spread) {
  return line_of(key, {spread.min, spread.p10, spread.median, spread.p90, spread.max});
}

}  // namespace

Profiler::Profiler(const Listing& listing)
    : listing_(&listing), bytes_(spread_of_bytes(listing)), largest_(five_largest(listing)) {}

void Profiler::inspect(std::uint64_t id, std::span<const std::uint8_t> content) try {
  const Datum datum =
      listing_->format == Listing::Format::lmdb ? parse_datum(content) : Datum{.data = content};
  if (datum.channels > 0) {
    pictures_.push_back({id, datum.width, datum.height});
    ++counts_.formats["raw"];
    return;
  }
  const image::ImageHeader header = image::inspect_image(datum.data);
  pictures_.push_back({id, header.width, header.height});
  ++counts_.formats[key_of(header.format)];
  counts_.progressive_jpegs += header.progressive ? 1 : 0;
} catch (const Skip&) {
  add_unreadable();
}

void Profiler::add_unreadable() { ++counts_.unreadable; }

HeaderSample Profiler::sample() const {
  HeaderSample sample = counts_;
  sample.items = pictures_.size() + counts_.unreadable;
  sample.width = spread_of(pictures_, &Picture::width);
  sample.height = spread_of(pictures_, &Picture::height);
  sample.pixels = spread_of(pictures_, &Picture::pixels);
  return sample;
}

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
  const std::uint64_t median = sample().pixels.median;
  std::vector<std::uint64_t> ids = largest_;
  for (const Picture& picture : by_pixels) {
    if (picture.pixels() > 2 * median && std::ranges::count(ids, picture.id) == 0) {
      ids.push_back(picture.id);
    }
  }
  return ids;
}

std::string Profiler::text() const {
  const HeaderSample headers = sample();
  std::string lines =
      spread_line("bytes", bytes_) + spread_line("width", headers.width) +
      spread_line("height", headers.height) + spread_line("pixels", headers.pixels) +
      line_of("sample", {headers.items, headers.unreadable, headers.progressive_jpegs});
  for (const auto& [format, count] : headers.formats) {
    lines += line_of("format " + format, {count});
  }
  for (const std::uint64_t id : largest_) {
    lines += line_of("largest", {id, listing_->items[id].bytes});
  }
  return lines;
}

}  // namespace funnel::disk
