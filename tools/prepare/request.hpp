#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "dataset/dataset_options.hpp"

namespace funnel::prepare {

namespace fs = std::filesystem;

// What the user asked for. `funnel` has checked each value.
struct Request {
  fs::path source;
  fs::path destination;
  std::string format;  // "files", "tar" or "lmdb"
  int size = 0;        // 0 leaves the images as they are
  int quality = 0;
  std::size_t limit = 0;  // 0 for all
  std::size_t shard_size = 0;
  std::size_t workers = 0;
  bool json = false;
  bool baseline = false;
  bool default_masks = true;
  disk::Glob masks;
  disk::Glob unscaled;
  disk::DatasetOptions dataset;
  double usable_cores = 1;

  [[nodiscard]] bool packs() const { return format != "files"; }
};

// A file or folder of the source that was not written.
struct Skipped {
  std::string path;
  std::string reason;
};

}  // namespace funnel::prepare
