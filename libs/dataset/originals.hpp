// Finds the items that are one file under several names.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "dataset/listing.hpp"

namespace funnel::disk {

// Zero for a file that cannot be reached.
struct Inode {
  dev_t device = 0;
  ino_t number = 0;
  friend bool operator==(const Inode&, const Inode&) = default;
  friend bool operator<(const Inode& a, const Inode& b) {
    return std::tie(a.device, a.number) < std::tie(b.device, b.number);
  }
};

// Sets each item's original, unreachable_items and one_id_per_device.
template <typename InodeOfId>
void find_originals(Listing& listing, const InodeOfId& inode_of) {
  std::vector<std::uint32_t> ids(listing.items.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::sort(ids, [&](std::uint32_t a, std::uint32_t b) {
    return std::pair(inode_of(a), a) < std::pair(inode_of(b), b);
  });
  Inode previous;
  std::uint32_t original = 0;
  for (const std::uint32_t id : ids) {
    const Inode inode = inode_of(id);
    if (inode.device != previous.device) {
      listing.one_id_per_device.push_back(id);
    }
    if (inode != previous || inode.number == 0) {
      original = id;
    }
    listing.items[id].original = original;
    listing.unreachable_items += inode == Inode{} ? 1 : 0;
    previous = inode;
  }
}

}  // namespace funnel::disk
