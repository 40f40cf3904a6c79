#include "places.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "dataset/file.hpp"

namespace funnel::disk {

ByteRange units_holding(const Listing& listing, std::uint64_t id, std::uint64_t unit) {
  const std::uint64_t offset = listing.offsets[id];
  return {round_down(offset, unit),
          round_up(offset + std::max<std::uint64_t>(listing.items[id].bytes, 1), unit)};
}

Places::Places(const Listing& listing)
    : listing_(&listing), ids_(listing.offsets.size()), places_(ids_.size()) {
  std::iota(ids_.begin(), ids_.end(), 0);
  std::ranges::sort(ids_, {}, [&](std::uint32_t id) {
    return std::pair(listing.items[id].folder, listing.offsets[id]);
  });
  for (std::size_t place = 0; place < ids_.size(); ++place) {
    places_[ids_[place]] = static_cast<std::uint32_t>(place);
  }
}

Places::Run Places::sharing(std::uint64_t id, std::uint64_t unit) const {
  Run run{of(id), of(id) + 1};
  if (ids_.empty()) {
    return run;
  }
  const ByteRange own = units_holding(*listing_, id, unit);
  const auto overlaps = [&](std::uint64_t place) {
    const ByteRange other = units_holding(*listing_, ids_[place], 1);
    return listing_->items[ids_[place]].folder == listing_->items[id].folder &&
           other.begin < own.end && own.begin < other.end;
  };
  while (run.begin > 0 && overlaps(run.begin - 1)) {
    --run.begin;
  }
  while (run.end < ids_.size() && overlaps(run.end)) {
    ++run.end;
  }
  return run;
}

}  // namespace funnel::disk
