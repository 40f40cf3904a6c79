#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataset/file.hpp"
#include "dataset/listing.hpp"

namespace funnel::disk {

// One item's bytes, for a look outside the timing. Failures throw std::system_error.
class ItemContent {
 public:
  static constexpr std::uint64_t kStartBytes = std::uint64_t{1} << 20U;

  ItemContent(const Listing& listing, std::uint64_t id);
  ~ItemContent();
  ItemContent(const ItemContent&) = delete;
  ItemContent& operator=(const ItemContent&) = delete;

  // Up to kStartBytes.
  [[nodiscard]] std::span<const std::uint8_t> start() const { return start_; }
  // A longer item is mapped, so that only the parts that are looked at are fetched.
  std::span<const std::uint8_t> whole();

 private:
  File file_;
  std::uint64_t offset_;
  std::uint64_t bytes_;
  std::vector<std::uint8_t> start_;
  std::span<std::uint8_t> mapped_;
};

}  // namespace funnel::disk
