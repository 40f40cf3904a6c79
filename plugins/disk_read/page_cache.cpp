#include "page_cache.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <string>

#include "dataset/file.hpp"

namespace funnel::disk {

namespace {

constexpr unsigned kWarm = 1;
constexpr unsigned kCold = 2;
constexpr unsigned kSynced = 4;  // it has no dirty pages
constexpr unsigned kClaimed = 8;
constexpr unsigned kInSinglePages = 16;  // whatever is cached of it was read by this source

void clear(std::atomic<std::uint8_t>& state, unsigned bits) {
  state &= static_cast<std::uint8_t>(~bits);
}

void read_and_discard(const File& file, std::uint64_t offset, std::uint64_t end) {
  std::array<std::uint8_t, 65536> discarded;
  for (; offset < end; offset += discarded.size()) {
    const std::uint64_t wanted = std::min<std::uint64_t>(discarded.size(), end - offset);
    if (file.read({discarded.data(), wanted}, wanted, offset) < wanted) {
      return;
    }
  }
}

// A dirty page cannot be dropped. Syncing even a clean file can flush the whole device, so old
// files are spared it: the kernel writes dirty pages back within minutes.
void sync_if_recent(const File& file) {
  constexpr std::time_t kOneHour = 3600;
  if (file.status().st_ctime > std::time(nullptr) - kOneHour) {
    fdatasync(file.descriptor());
  }
}

bool drop_pages(const File& file, ByteRange range) {
  return posix_fadvise(file.descriptor(), static_cast<off_t>(range.begin),
                       static_cast<off_t>(range.end - range.begin), POSIX_FADV_DONTNEED) == 0;
}

}  // namespace

PageCache::PageCache(const Listing& listing, const OpenPacks& packs)
    : listing_(&listing),
      packs_(&packs),
      places_(listing),
      page_bytes_(static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE))),
      states_(listing.items.size()),
      packs_synced_(listing.packs.size()) {
  constexpr std::uint64_t kInodeBytes = 1024;
  for (const Listing::Pack& pack : listing.packs) {
    footprint_bytes_ += round_up(pack.bytes, page_bytes_) + kInodeBytes;
  }
  for (std::uint64_t id = 0; id < listing.items.size() && !listing.is_packed(); ++id) {
    if (const Listing::Item& item = listing.items[id]; item.original == id) {
      footprint_bytes_ += round_up(item.bytes, page_bytes_) + kInodeBytes;
    }
  }
}

void PageCache::forget(std::uint64_t id) { state_of(id) &= kSynced | kClaimed; }

void PageCache::forget_all() {
  for (State& state : states_) {
    state &= kSynced | kClaimed;
  }
}

void PageCache::make_warm(std::uint64_t id) {
  State& state = state_of(id);
  if ((state & kWarm) != 0) {
    return;
  }
  claim(id);
  if ((state & kWarm) == 0 && load(id)) {
    state |= kWarm;
  }
  release(id, kCold);
}

void PageCache::make_cold(std::uint64_t id) {
  begin_cold_read(id);
  release(id, 0);
}

void PageCache::begin_cold_read(std::uint64_t id) {
  claim(id);
  State& state = state_of(id);
  if ((state & kCold) != 0) {
    return;
  }
  // Writers and read-ahead leave runs of pages (folios) in the cache, which can only be dropped
  // whole. The longest is what one page of page-table entries maps: 2 MiB on x86-64.
  const std::uint64_t unit =
      (state & kInSinglePages) != 0 ? page_bytes_ : page_bytes_ * (page_bytes_ / sizeof(void*));
  const Places::Run losing_pages = places_.sharing(id, unit);
  for (std::uint64_t place = losing_pages.begin; place < losing_pages.end; ++place) {
    clear(states_[place], kWarm);
  }
  if (evict(id, unit, (state & kSynced) != 0)) {
    state |= kSynced | kCold | kInSinglePages;
  }
}

// It is not marked warm: the read may have failed, or bypassed the cache.
void PageCache::end_cold_read(std::uint64_t id) { release(id, kCold); }

bool PageCache::load(std::uint64_t id) const noexcept {
  try {
    if (listing_->is_packed()) {
      const std::uint64_t offset = listing_->offsets[id];
      std::optional<File> reopened;
      read_and_discard(packs_->holding(id, reopened), offset, offset + listing_->items[id].bytes);
    } else {
      std::string path;
      const File file(listing_->path(id, path));
      read_and_discard(file, 0, static_cast<std::uint64_t>(file.status().st_size));
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool PageCache::evict(std::uint64_t id, std::uint64_t unit, bool synced) noexcept {
  try {
    if (listing_->is_packed()) {
      std::optional<File> reopened;
      const File& file = packs_->holding(id, reopened);
      if (std::atomic<bool>& pack_synced = packs_synced_[listing_->items[id].folder];
          !pack_synced) {
        sync_if_recent(file);
        pack_synced = true;
      }
      return drop_pages(file, units_holding(*listing_, id, unit));
    }
    std::string path;
    const File file(listing_->path(id, path));
    if (!synced) {
      sync_if_recent(file);
    }
    return drop_pages(file, {});  // no length means all of it
  } catch (const std::exception&) {
    return false;
  }
}

// Always in rising order, so that no two threads wait for each other.
void PageCache::claim(std::uint64_t id) {
  const Places::Run run = places_.sharing(id, page_bytes_);
  for (std::uint64_t place = run.begin; place < run.end; ++place) {
    const auto try_claim = [&] { return (states_[place].fetch_or(kClaimed) & kClaimed) == 0; };
    if (!try_claim()) {
      std::unique_lock lock(mutex_);
      ++waiters_;
      released_.wait(lock, try_claim);
      --waiters_;
    }
  }
}

void PageCache::release(std::uint64_t id, unsigned no_longer_true) {
  const Places::Run run = places_.sharing(id, page_bytes_);
  for (std::uint64_t place = run.begin; place < run.end; ++place) {
    clear(states_[place], kClaimed | no_longer_true);
  }
  if (waiters_ > 0) {
    // With the lock, a waiter is either asleep already or yet to look at the state.
    const std::lock_guard lock(mutex_);
    released_.notify_all();
  }
}

}  // namespace funnel::disk
