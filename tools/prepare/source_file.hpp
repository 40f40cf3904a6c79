// A file of the source, or a member or record of one.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace funnel::prepare {

struct SourceFile {
  std::string name;  // in the destination
  std::uint64_t bytes = 0;
  std::int64_t label = -1;
  bool is_mask = false;
  // What to call it and where to open it, unless that is its name in the source's folder.
  std::string path;
  // Of a member or record: its shard or database, and its place there.
  std::optional<std::uint32_t> pack;
  std::uint64_t offset = 0;
  // The other members of its sample, which stay beside it from shard to shard.
  std::vector<SourceFile> companions;
};

// Tells whether a file has changed.
struct Stamp {
  std::uint64_t bytes = 0;
  std::int64_t modified_ns = 0;

  static Stamp of(const struct stat& status) {
    return {static_cast<std::uint64_t>(status.st_size),
            (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec};
  }
  friend bool operator==(const Stamp&, const Stamp&) = default;
};

// Empty for a file directly in the source's folder.
inline std::string top_folder_of(const std::string& name) {
  const std::size_t slash = name.find('/');
  return slash == std::string::npos ? "" : name.substr(0, slash);
}

}  // namespace funnel::prepare
