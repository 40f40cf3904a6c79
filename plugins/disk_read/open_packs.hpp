#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dataset/file.hpp"
#include "dataset/listing.hpp"
#include "dataset/progress.hpp"

namespace funnel::disk {

// Keeps a dataset's packs open, so that no item pays for opening one. For any thread. Read-ahead is
// off: it would charge one item for its neighbours, and leave those cached.
class OpenPacks {
 public:
  OpenPacks(const Listing& listing, bool direct, Progress progress);

  // False if the limit on open files is too low.
  [[nodiscard]] bool are_all_open() const { return files_.size() == listing_->packs.size(); }
  // The pack that holds an item. One that is not kept open is opened into `reopened`.
  const File& holding(std::uint64_t id, std::optional<File>& reopened) const;
  // In a pack that was written to, an item's place holds something else. Throws Skip for such an
  // item, or an error if that pack is the whole dataset.
  void require_unchanged(std::uint64_t id) const;

 private:
  [[nodiscard]] File open_pack(const Listing::Pack& pack) const;

  const Listing* listing_;
  bool direct_;
  std::vector<std::optional<File>> files_;
};

}  // namespace funnel::disk
