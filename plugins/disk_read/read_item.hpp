#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataset/listing.hpp"
#include "funnel/cpp/context.hpp"
#include "open_packs.hpp"

namespace funnel::disk {

struct ReadOptions {
  bool direct = false;
  bool count_storage_bytes = false;
};

// One worker's timed work.
class ItemReader {
 public:
  explicit ItemReader(const Listing& listing) : listing_(&listing) {}

  // Gives the call its item's image file and label. Throws Skip if the item is at fault.
  void read(const OpenPacks& packs, ReadOptions options, const Call& call);

 private:
  void read_packed(const File& file, ReadOptions options, const Call& call);
  std::span<std::uint8_t> aligned_scratch(std::uint64_t bytes);

  const Listing* listing_;
  std::string path_;
  std::vector<std::uint8_t> scratch_;
};

}  // namespace funnel::disk
