#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace funnel::sampling {

using Address = std::uint64_t;

// A file in proc/ that is read again and again. It stays open, unless such files already hold
// `share` of the descriptors that this process may have.
class ProcFile {
 public:
  ProcFile(std::string path, double share);
  ~ProcFile();
  ProcFile(const ProcFile&) = delete;
  ProcFile& operator=(const ProcFile&) = delete;

  // How many bytes it got. On 0, errno says why.
  std::size_t read(Address offset, std::span<char> into);
  // The start of the file. Empty if it cannot be read.
  std::string text();

  template <class T>
  std::optional<T> value_at(Address offset) {
    T value{};
    const std::size_t got = read(offset, {reinterpret_cast<char*>(&value), sizeof value});
    return got == sizeof value ? std::optional(value) : std::nullopt;
  }

 private:
  std::string path_;
  double share_;
  FileDescriptor kept_;
};

// The start of a struct in another process. What could not be read is zero.
class Record {
 public:
  static constexpr std::size_t kBytes = 256;

  Record(ProcFile& memory, Address address) { memory.read(address, bytes_); }
  explicit Record(std::string_view bytes) { bytes.copy(bytes_.data(), kBytes); }

  template <class T = Address>
  [[nodiscard]] T get(std::size_t offset) const {
    T value{};
    if (offset <= kBytes - sizeof value) {
      std::memcpy(&value, &bytes_[offset], sizeof value);
    }
    return value;
  }
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), kBytes}; }

 private:
  std::array<char, kBytes> bytes_{};
};

}  // namespace funnel::sampling
