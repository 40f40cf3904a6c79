#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/files.hpp"

namespace funnel::python {

// A file in memory that a worker maps too. The side that writes to it grows it.
class SharedBuffer {
 public:
  SharedBuffer();
  ~SharedBuffer();
  SharedBuffer(const SharedBuffer&) = delete;
  SharedBuffer& operator=(const SharedBuffer&) = delete;

  [[nodiscard]] int fd() const { return file_.get(); }
  std::span<std::uint8_t> view(std::size_t bytes);

 private:
  void unmap();

  FileDescriptor file_;
  std::span<std::uint8_t> mapped_;
};

}  // namespace funnel::python
