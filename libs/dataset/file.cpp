#include "dataset/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace funnel::disk {

namespace {

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

}  // namespace

// Without O_NONBLOCK, a pipe that has taken a file's place would hang the reader.
File::File(const char* path, bool direct)
    : descriptor_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (direct ? O_DIRECT : 0))) {
  if (descriptor() < 0) {
    throw_errno();
  }
}

struct stat File::status() const {
  struct stat result{};
  if (fstat(descriptor(), &result) != 0) {
    throw_errno();
  }
  return result;
}

std::uint64_t File::read(std::span<std::uint8_t> buffer, std::uint64_t wanted,
                         std::uint64_t offset) const {
  std::uint64_t filled = 0;
  while (filled < wanted) {
    const ssize_t got = pread(descriptor(), buffer.data() + filled, buffer.size() - filled,
                              static_cast<off_t>(offset + filled));
    if (got == 0) {
      break;
    }
    if (got > 0) {
      filled += static_cast<std::uint64_t>(got);
    } else if (errno != EINTR) {
      throw_errno();
    }
  }
  return filled;
}

std::string File::text(std::uint64_t offset, std::uint64_t bytes) const {
  std::string content(bytes, '\0');
  content.resize(read({reinterpret_cast<std::uint8_t*>(content.data()), bytes}, bytes, offset));
  return content;
}

void File::forbid_read_ahead() const { posix_fadvise(descriptor(), 0, 0, POSIX_FADV_RANDOM); }

}  // namespace funnel::disk
