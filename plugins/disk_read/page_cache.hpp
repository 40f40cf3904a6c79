// Moves a dataset's items into and out of the kernel's page cache, and remembers where they are.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "dataset/listing.hpp"
#include "open_packs.hpp"
#include "places.hpp"

namespace funnel::disk {

// For any thread. A file that cannot be opened is passed over: its reader will say why.
class PageCache {
 public:
  PageCache(const Listing& listing, const OpenPacks& packs);

  // The memory that the whole dataset takes when it is cached.
  [[nodiscard]] std::uint64_t footprint_bytes() const { return footprint_bytes_; }

  // Drops what is known of an item, or of all, after others may have read or evicted it.
  void forget(std::uint64_t id);
  void forget_all();

  // Neither makes a system call if the item is known to be there already.
  void make_warm(std::uint64_t id);
  void make_cold(std::uint64_t id);

  // Like make_cold, and keeps other threads away from the item's pages until end_cold_read: a
  // second reader would get them from memory.
  void begin_cold_read(std::uint64_t id);
  void end_cold_read(std::uint64_t id);

 private:
  using State = std::atomic<std::uint8_t>;

  State& state_of(std::uint64_t id) { return states_[places_.of(id)]; }
  [[nodiscard]] bool load(std::uint64_t id) const noexcept;
  bool evict(std::uint64_t id, std::uint64_t unit, bool synced) noexcept;
  // Both cover the item, and every item that shares a page with it.
  void claim(std::uint64_t id);
  void release(std::uint64_t id, unsigned no_longer_true);

  const Listing* listing_;
  const OpenPacks* packs_;
  Places places_;
  std::uint64_t page_bytes_;
  std::uint64_t footprint_bytes_ = 0;
  std::vector<State> states_;  // by place
  std::vector<std::atomic<bool>> packs_synced_;
  std::atomic<int> waiters_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
};

}  // namespace funnel::disk
