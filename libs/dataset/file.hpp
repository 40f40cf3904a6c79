#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>
#include <system_error>

#include "base/files.hpp"

namespace funnel::disk {

// Of the memory, the offset and the length of a read with O_DIRECT.
inline constexpr std::uint64_t kDirectAlignment = 4096;

constexpr std::uint64_t round_down(std::uint64_t bytes, std::uint64_t unit) {
  return bytes / unit * unit;
}
constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return round_down(bytes + unit - 1, unit);
}

// A file open for reading. Failures throw std::system_error.
class File {
 public:
  explicit File(const char* path, bool direct = false);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] struct stat status() const;
  // Reads into buffer until it holds at least wanted bytes or the file ends, and returns how many.
  [[nodiscard]] std::uint64_t read(std::span<std::uint8_t> buffer, std::uint64_t wanted,
                                   std::uint64_t offset = 0) const;
  // Fewer bytes if the file ends first.
  [[nodiscard]] std::string text(std::uint64_t offset, std::uint64_t bytes) const;
  // From now on, a read fetches its own pages and no others.
  void forbid_read_ahead() const;

 private:
  FileDescriptor descriptor_;
};

}  // namespace funnel::disk
