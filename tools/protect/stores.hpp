// The hidden folders that take what a job writes. A file /a/b lies at STORE/a/b.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>

#include "base/files.hpp"

namespace funnel::protect {

// Each file system has its own store, so that a write costs what it would have, and has its room.
class Stores {
 public:
  Stores() = default;
  ~Stores();
  Stores(const Stores&) = delete;
  Stores& operator=(const Stores&) = delete;

  // Null until something is written on that device.
  [[nodiscard]] const std::string* find(dev_t device) const;
  // The path is of a file on the device, which need not exist.
  const std::string& provide(dev_t device, const std::filesystem::path& path);

  [[nodiscard]] bool is_store(const std::string& path) const { return locks_.contains(path); }
  [[nodiscard]] bool has_store_in(const std::string& folder) const;
  // The path that the job knows a file by.
  [[nodiscard]] std::string without_store(const std::string& path) const;

 private:
  bool make_in(const std::filesystem::path& folder, dev_t device);

  std::map<dev_t, std::string> by_device_;
  // They tell a store that is in use from one that a killed tracer left.
  std::map<std::string, FileDescriptor> locks_;
};

// Also what the job has made read-only.
void remove_tree(const std::filesystem::path& path);

}  // namespace funnel::protect
