// All the files under a source's folder, and the check that the destination is apart from them.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "prepare/request.hpp"
#include "prepare/source_file.hpp"

namespace funnel::prepare {

struct SourceTree {
  std::vector<SourceFile> files;  // with their names alone
  std::vector<Skipped> unreadable;
  std::set<std::pair<dev_t, ino_t>> folders;

  // Under any name, so also through a link or a second mount.
  [[nodiscard]] bool has_folder(const struct stat& status) const {
    return folders.contains({status.st_dev, status.st_ino});
  }
};

// Rejects a destination that overlaps the tree.
SourceTree walk_source(const fs::path& root, const fs::path& destination);

// Rejects a path of the source that, with its links resolved, lies in the destination.
void require_outside(const fs::path& path, const fs::path& destination);

}  // namespace funnel::prepare
