#include "open_packs.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <string>

namespace funnel::disk {

namespace {

// Packs may take descriptors below this number. The other half are the rest of the pipeline's.
std::uint64_t descriptors_for_packs(std::uint64_t count) {
  constexpr std::uint64_t kOthers = 256;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A pack may be open twice, once for direct reads.
  if (const rlimit raised{std::min<rlim_t>(limit.rlim_max, 2 * ((2 * count) + kOthers)),
                          limit.rlim_max};
      count > 0 && raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) {
    limit = raised;
  }
  return limit.rlim_cur / 2;
}

}  // namespace

OpenPacks::OpenPacks(const Listing& listing, bool direct, Progress progress)
    : listing_(&listing), direct_(direct) {
  const std::uint64_t ceiling = descriptors_for_packs(listing.packs.size());
  for (const Listing::Pack& pack : listing.packs) {
    progress.show([this] { return "opening: " + std::to_string(files_.size()) + " shards"; });
    try {
      File file = open_pack(pack);
      if (static_cast<std::uint64_t>(file.descriptor()) >= ceiling) {
        return;
      }
      files_.emplace_back(std::move(file));
    } catch (const std::system_error&) {
      files_.emplace_back();  // its readers will say why
    }
  }
}

const File& OpenPacks::holding(std::uint64_t id, std::optional<File>& reopened) const {
  const std::uint32_t index = listing_->items.at(id).folder;
  return index < files_.size() && files_[index] ? *files_[index]
                                                : reopened.emplace(open_pack(listing_->pack(id)));
}

void OpenPacks::require_unchanged(std::uint64_t id) const {
  if (!listing_->is_packed()) {
    return;
  }
  const std::uint32_t index = listing_->items.at(id).folder;
  const Listing::Pack& pack = listing_->pack(id);
  struct stat status{};
  const bool is_open = index < files_.size() && files_[index];
  const int failed =
      is_open ? fstat(files_[index]->descriptor(), &status) : stat(pack.path.c_str(), &status);
  // The reader says why a file cannot be reached.
  if (failed != 0 || Stamp(status) == pack.stamp) {
    return;
  }
  if (listing_->packs.size() == 1) {
    throw std::runtime_error(pack.path +
                             " has changed since it was listed. Nothing may write to "
                             "the dataset during a run");
  }
  throw Skip("its shard has changed since it was listed");
}

File OpenPacks::open_pack(const Listing::Pack& pack) const {
  File file(pack.path.c_str(), direct_);
  file.forbid_read_ahead();
  return file;
}

}  // namespace funnel::disk
