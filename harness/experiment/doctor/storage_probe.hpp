// The storage under a path, and a short read of it with one thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/notes.hpp"
#include "system/machine/storage.hpp"

namespace funnel::doctor {

struct ReadSample {
  // "cold", "warm" or "unverified", as for a reading stage.
  std::string cache_observed;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
  double median_file_seconds = 0;
  // Whether that file was read to its end.
  bool median_is_whole = false;
};

struct StorageProbe {
  std::string path;
  bool answered = true;
  std::optional<Storage> storage;
  std::optional<ReadSample> read;
};

// Rejects a path that is missing or cannot be read.
StorageProbe probe_storage(const std::string& typed_path, const std::filesystem::path& root);

std::vector<Warning> storage_findings(const StorageProbe& probe);

}  // namespace funnel::doctor
