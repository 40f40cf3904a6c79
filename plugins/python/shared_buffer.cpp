#include "shared_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace funnel::python {

SharedBuffer::SharedBuffer() : file_(memfd_create("funnel-python", MFD_CLOEXEC)) {
  if (fd() < 0) {
    throw_errno("cannot make shared memory");
  }
}

SharedBuffer::~SharedBuffer() { unmap(); }

std::span<std::uint8_t> SharedBuffer::view(std::size_t bytes) {
  if (bytes > mapped_.size()) {
    unmap();
    auto size = static_cast<std::size_t>(lseek(fd(), 0, SEEK_END));
    if (size < bytes) {
      size = bytes + (bytes / 4);
      if (ftruncate(fd(), static_cast<off_t>(size)) != 0) {
        throw_errno("cannot grow shared memory");
      }
    }
    void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
    if (data == MAP_FAILED) {
      throw_errno("cannot map shared memory");
    }
    mapped_ = {static_cast<std::uint8_t*>(data), size};
  }
  return mapped_.first(bytes);
}

void SharedBuffer::unmap() {
  if (!mapped_.empty()) {
    munmap(mapped_.data(), mapped_.size());
    mapped_ = {};
  }
}

}  // namespace funnel::python
