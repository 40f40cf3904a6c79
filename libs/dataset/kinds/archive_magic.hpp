// What the first bytes of a file say that it is.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace funnel {

inline bool has_magic(std::string_view start, std::size_t offset, std::string_view magic) {
  return start.substr(std::min(offset, start.size())).starts_with(magic);
}

inline bool has_tar_magic(std::string_view start) {
  return has_magic(start, 257, "ustar") && start.find('\0') != std::string_view::npos;
}

// It follows the page's header, which is shorter in a database from a 32-bit machine.
inline bool has_lmdb_magic(std::string_view start) {
  constexpr std::string_view kMagic = "\xde\xc0\xef\xbe";
  return has_magic(start, 16, kMagic) || has_magic(start, 12, kMagic);
}

// Null if it is not compressed.
inline const char* compression_of(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kKnown{
      {{"\x1f\x8b", "gzip"},
       {"\x28\xb5\x2f\xfd", "zstd"},
       {"\xfd\x37zXZ", "xz"},
       {"BZh", "bzip2"},
       {"\x04\x22\x4d\x18", "lz4"},
       {"PK\x03\x04", "zip"}}};
  for (const auto& [magic, name] : kKnown) {
    if (start.starts_with(magic) && (magic != "BZh" || has_magic(start, 4, "1AY&SY"))) {
      return name;
    }
  }
  return nullptr;
}

}  // namespace funnel
