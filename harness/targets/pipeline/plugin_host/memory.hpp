// Where buffers come from.
#pragma once

#include <cstdint>

#include "funnel/plugin.h"

namespace funnel {

inline constexpr std::uint64_t kPageBytes = 4096;

class MemorySource {
 public:
  virtual ~MemorySource() = default;
  // Sets data, bytes, memory, device and the fd fields, or throws Error.
  virtual funnel_buffer allocate(std::uint64_t bytes) = 0;
  virtual void release(const funnel_buffer& block) noexcept = 0;
};

MemorySource& heap_memory();
// Memory that another process can map. It does not count against /dev/shm.
MemorySource& shareable_memory();

// Those two refuse to hold more than this together, rather than have the kernel kill something.
void limit_memory(std::uint64_t bytes);

// Storage that is reused from item to item, and so soon stops growing.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept;
  Block& operator=(Block&& other) noexcept;
  ~Block();

  // Points a packed buffer at this block, whose old content is lost. See allocate_output.
  void hold(funnel_buffer& buffer, MemorySource& source, std::uint64_t alignment = 0);
  // The same, keeping the buffer's content, which must be in host memory.
  void hold_copy(funnel_buffer& buffer, MemorySource& source);

 private:
  MemorySource* source_ = nullptr;
  funnel_buffer block_{};
};

// Points buffer at the memory that lies offset bytes into whole.
void point_into(funnel_buffer& buffer, const funnel_buffer& whole, std::uint64_t offset);

}  // namespace funnel
