// Which items share pages: links to one file, and neighbours in a pack.
#pragma once

#include <cstdint>
#include <vector>

#include "dataset/listing.hpp"

namespace funnel::disk {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// A packed item's bytes, widened to whole units. It is never empty.
ByteRange units_holding(const Listing& listing, std::uint64_t id, std::uint64_t unit);

// Numbers the items so that those which share pages are consecutive.
class Places {
 public:
  struct Run {
    std::uint64_t begin;
    std::uint64_t end;
  };

  explicit Places(const Listing& listing);

  [[nodiscard]] std::uint64_t of(std::uint64_t id) const {
    return places_.empty() ? listing_->items.at(id).original : places_.at(id);
  }
  // The places with bytes in the units that hold this item, its own included.
  [[nodiscard]] Run sharing(std::uint64_t id, std::uint64_t unit) const;

 private:
  const Listing* listing_;
  // Both are empty where each item is a file.
  std::vector<std::uint32_t> ids_;     // by place
  std::vector<std::uint32_t> places_;  // by id
};

}  // namespace funnel::disk
