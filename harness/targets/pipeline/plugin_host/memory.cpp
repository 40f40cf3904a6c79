#include "targets/pipeline/plugin_host/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "core/spec/format.hpp"

namespace funnel {

namespace {

std::atomic<std::uint64_t> limit_bytes = std::numeric_limits<std::uint64_t>::max();
std::atomic<std::uint64_t> held_bytes = 0;

std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

class HostMemory : public MemorySource {
 public:
  funnel_buffer allocate(std::uint64_t bytes) final {
    funnel_buffer block = no_data();
    block.bytes = bytes;
    const std::uint64_t total = held_bytes += bytes;
    const bool allowed = total <= limit_bytes;
    if (allowed && map(block)) {
      return block;
    }
    held_bytes -= bytes;
    const std::string cause = allowed ? fmt::format("the system refused more than {} MB ({})",
                                                    held_bytes / 1'000'000, errno_text())
                                      : fmt::format("{} MB is available", limit_bytes / 1'000'000);
    throw Error(ErrorKind::out_of_memory,
                fmt::format("buffers need at least {} MB, and {}. Lower batch_size, threads or "
                            "image_size.",
                            total / 1'000'000, cause));
  }
  void release(const funnel_buffer& block) noexcept final {
    unmap(block);
    held_bytes -= block.bytes;
  }

 private:
  virtual bool map(funnel_buffer& block) = 0;
  virtual void unmap(const funnel_buffer& block) noexcept = 0;
};

class Heap : public HostMemory {
  bool map(funnel_buffer& block) override {
    constexpr std::uint64_t kLarge = 32U << 20U;
    block.data = std::aligned_alloc(kPageBytes, block.bytes);
    if (block.data != nullptr && block.bytes >= kLarge) {
      // Faulting in a batch page by page would take longer than measuring it.
      madvise(block.data, block.bytes, MADV_HUGEPAGE);
    }
    return block.data != nullptr;
  }
  void unmap(const funnel_buffer& block) noexcept override { std::free(block.data); }
};

class Shareable : public HostMemory {
  bool map(funnel_buffer& block) override {
    const int fd = memfd_create("funnel-buffer", MFD_CLOEXEC);
    if (fd < 0) {
      return false;
    }
    block.data = ftruncate(fd, static_cast<off_t>(block.bytes)) == 0
                     ? mmap(nullptr, block.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    if (block.data == MAP_FAILED) {
      close(fd);
      return false;
    }
    block.flags = FUNNEL_BUFFER_HAS_FD;
    block.fd = fd;
    return true;
  }
  void unmap(const funnel_buffer& block) noexcept override {
    munmap(block.data, block.bytes);
    close(static_cast<int>(block.fd));
  }
};

}  // namespace

MemorySource& heap_memory() {
  static Heap heap;
  return heap;
}

MemorySource& shareable_memory() {
  static Shareable shareable;
  return shareable;
}

void limit_memory(std::uint64_t bytes) { limit_bytes = bytes; }

Block::Block(Block&& other) noexcept
    : source_(std::exchange(other.source_, nullptr)), block_(other.block_) {}

Block& Block::operator=(Block&& other) noexcept {
  std::swap(source_, other.source_);
  std::swap(block_, other.block_);
  return *this;
}

Block::~Block() {
  if (source_ != nullptr) {
    source_->release(block_);
  }
}

void Block::hold(funnel_buffer& buffer, MemorySource& source, std::uint64_t alignment) {
  // A plugin's memory is promised to be aligned to a cache line only.
  constexpr std::uint64_t kAlwaysAligned = 64;
  const std::uint64_t slack = alignment > kAlwaysAligned ? alignment : 0;
  const std::uint64_t needed =
      round_up(std::max<std::uint64_t>(buffer.bytes, 1), kPageBytes) + slack;
  if (source_ != &source || block_.bytes < needed) {
    // Sizes that have varied once will vary again.
    const std::uint64_t headroom = source_ == &source ? round_up(needed / 4, kPageBytes) : 0;
    *this = Block();
    block_ = source.allocate(needed + headroom);
    source_ = &source;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(block_.data);
  point_into(buffer, block_, slack == 0 ? 0 : round_up(address, alignment) - address);
}

void Block::hold_copy(funnel_buffer& buffer, MemorySource& source) {
  const void* content = buffer.data;
  hold(buffer, source);
  if (buffer.bytes > 0) {
    std::memcpy(buffer.data, content, buffer.bytes);
  }
}

void point_into(funnel_buffer& buffer, const funnel_buffer& whole, std::uint64_t offset) {
  buffer.data = static_cast<std::byte*>(whole.data) + offset;
  buffer.memory = whole.memory;
  buffer.device = whole.device;
  buffer.flags = (buffer.flags & FUNNEL_BUFFER_BATCH) | (whole.flags & FUNNEL_BUFFER_HAS_FD);
  buffer.fd = whole.fd;
  buffer.fd_offset = whole.fd_offset + offset;
}

}  // namespace funnel
