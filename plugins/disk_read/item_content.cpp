#include "item_content.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

namespace funnel::disk {

namespace {

File file_holding(const Listing& listing, std::uint64_t id) {
  std::string path;
  return File(listing.file(id, path));
}

}  // namespace

ItemContent::ItemContent(const Listing& listing, std::uint64_t id)
    : file_(file_holding(listing, id)),
      offset_(listing.is_packed() ? listing.offsets[id] : 0),
      bytes_(listing.items[id].bytes),
      start_(std::min(bytes_, kStartBytes)) {
  if (listing.is_packed()) {
    file_.forbid_read_ahead();
  }
  start_.resize(file_.read(start_, start_.size(), offset_));
}

ItemContent::~ItemContent() {
  if (!mapped_.empty()) {
    munmap(mapped_.data(), mapped_.size());
  }
}

std::span<const std::uint8_t> ItemContent::whole() {
  // Touching a mapped page past the end of the file would kill the process.
  if (bytes_ <= kStartBytes ||
      static_cast<std::uint64_t>(file_.status().st_size) < offset_ + bytes_) {
    return start_;
  }
  if (mapped_.empty()) {
    const std::uint64_t lead = offset_ % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    void* address = mmap(nullptr, lead + bytes_, PROT_READ, MAP_PRIVATE, file_.descriptor(),
                         static_cast<off_t>(offset_ - lead));
    if (address == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category());
    }
    mapped_ = {static_cast<std::uint8_t*>(address), lead + bytes_};
  }
  return mapped_.last(bytes_);
}

}  // namespace funnel::disk
