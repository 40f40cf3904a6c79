#include "description.hpp"

#include <endian.h>

#include <algorithm>
#include <vector>

// Compiled in, so that the plugin needs no library at run time.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.hpp"
#include "dataset/kinds/placeholder.hpp"
#include "dataset/progress.hpp"
#include "item_content.hpp"
#include "profile.hpp"

namespace funnel::disk {

namespace {

// Saved results carry fingerprints: a change to this, or to what is hashed, makes old results
// look as if they came from another dataset.
constexpr std::uint64_t kSampledFiles = 256;

class Fingerprint {
 public:
  void add(std::span<const std::uint8_t> bytes) {
    hash_ = XXH64(bytes.data(), bytes.size(), hash_);
  }
  void add(std::uint64_t number) {
    const std::uint64_t little_endian = htole64(number);
    hash_ = XXH64(&little_endian, sizeof little_endian, hash_);
  }
  [[nodiscard]] std::string hex() const {
    std::string digits;
    for (int shift = 60; shift >= 0; shift -= 4) {
      digits += "0123456789abcdef"[(hash_ >> shift) & 0xfU];
    }
    return digits;
  }

 private:
  std::uint64_t hash_ = 0;
};

// One from each equal stretch of the dataset, at a place that looks random. A fixed stride would
// see only the photos of a dataset in which photos and masks alternate.
std::vector<std::uint64_t> sampled_ids(std::uint64_t count) {
  std::vector<std::uint64_t> ids(std::min(count, kSampledFiles));
  for (std::uint64_t sample = 0; sample < ids.size(); ++sample) {
    const std::uint64_t first = sample * count / ids.size();
    const std::uint64_t end = (sample + 1) * count / ids.size();
    ids[sample] = first + (mix(0, sample) % (end - first));
  }
  return ids;
}

// Checking a long file's structure may take reading all of it, so of such a dataset only one
// sampled item in this many is inspected. The choice must not depend on an item's own size.
std::uint64_t thinning(const Listing& listing, const std::vector<std::uint64_t>& ids) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{2} << 30U;
  constexpr std::uint64_t kMost = 8;
  std::uint64_t bytes = 0;
  for (const std::uint64_t id : ids) {
    bytes += listing.items[id].bytes;
  }
  return std::min(1 + (bytes / kMostBytes), kMost);
}

void note_placeholder(const Listing& listing, std::uint64_t id, std::span<const std::uint8_t> start,
                      Cases& placeholders) {
  std::string path;
  if (const char* found = placeholder_for(
          listing.path(id, path), {reinterpret_cast<const char*>(start.data()), start.size()})) {
    placeholders.add(path + " is " + found);
  }
}

}  // namespace

Description describe(const Listing& listing, const Context& context) {
  Description description;
  Fingerprint fingerprint;
  fingerprint.add(listing.items.size());
  for (std::uint64_t id = 0; id < listing.items.size(); ++id) {
    const Listing::Item& item = listing.items[id];
    description.total_bytes += item.original == id ? item.bytes : 0;
    fingerprint.add(item.bytes);
  }

  Progress progress(context);
  Profiler profiler(listing);
  const std::vector<std::uint64_t> ids = sampled_ids(listing.items.size());
  const std::uint64_t one_in = thinning(listing, ids);
  Cases placeholders;
  for (std::uint64_t sample = 0; sample < ids.size(); ++sample) {
    progress.show([&] {
      return "sampling the dataset: " + std::to_string(sample) + " of " +
             std::to_string(ids.size());
    });
    const bool is_inspected = sample == 0 || mix(1, sample) % one_in == 0;
    try {
      ItemContent content(listing, ids[sample]);
      fingerprint.add(content.start());
      note_placeholder(listing, ids[sample], content.start(), placeholders);
      if (is_inspected) {
        profiler.inspect(ids[sample], content.whole());
      }
    } catch (const std::system_error&) {
      if (is_inspected) {
        profiler.add_unreadable();  // the file is named when a worker meets it
      }
    }
  }
  if (placeholders.count() == ids.size()) {
    throw BadInput("no file that was sampled holds data: " + placeholders.first());
  }
  description.median_bytes = profiler.median_bytes();
  const Profiler::Picture median = profiler.median_picture();
  description.median_width = static_cast<std::uint32_t>(median.width);
  description.median_height = static_cast<std::uint32_t>(median.height);
  description.fingerprint = fingerprint.hex();
  for (const std::uint64_t id : profiler.likely_costliest()) {
    description.largest_items +=
        (description.largest_items.empty() ? "" : ",") + std::to_string(id);
  }
  description.profiler = std::move(profiler);
  return description;
}

}  // namespace funnel::disk
