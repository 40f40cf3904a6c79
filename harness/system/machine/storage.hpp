// What holds a path.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace funnel {

struct Storage {
  // "ext4", "nfs4", "fuse.s3fs".
  std::string file_system;
  // "local", "network", "memory", or "unknown" where neither the file system nor the disk tells.
  std::string kind;
  // The disk's, where it gives one.
  std::string model;

  // "ext4 on Amazon Elastic Block Store", "nfs4 (network)".
  [[nodiscard]] std::string text() const;
};

// root is where proc/ and sys/ are read.
std::optional<Storage> storage_under(const std::filesystem::path& path,
                                     const std::filesystem::path& root);

}  // namespace funnel
