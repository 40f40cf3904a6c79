#include "prepare/source_tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace funnel::prepare {

namespace {

// Whether the path, with its links resolved, is that folder or lies below it.
bool is_within(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  for (fs::path above = fs::canonical(path, error); !above.empty(); above = above.parent_path()) {
    if (fs::equivalent(above, folder, error)) {
      return true;
    }
    if (!above.has_relative_path()) {
      break;
    }
  }
  return false;
}

class TreeWalk {
 public:
  TreeWalk(const fs::path& root, const fs::path& destination)
      : root_(root), destination_(destination), real_{root} {}

  // It reaches each folder by the path that the listing takes: real ones first, then links.
  SourceTree run() && {
    for (std::size_t next_real = 0, next_linked = 0;
         next_real < real_.size() || next_linked < linked_.size();) {
      const fs::path folder =
          next_real < real_.size() ? real_[next_real++] : linked_[next_linked++];
      struct stat status{};
      if (stat(folder.c_str(), &status) == 0 &&
          tree_.folders.emplace(status.st_dev, status.st_ino).second) {
        visit(folder);
      }
    }
    return std::move(tree_);
  }

 private:
  void visit(const fs::path& folder) {
    throw_if_interrupted();
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!entry->path().filename().string().starts_with('.')) {
        entries.push_back(*entry);
      }
    }
    if (error) {
      tree_.unreadable.push_back({folder, "cannot list this folder: " + error.message()});
    }
    std::sort(entries.begin(), entries.end());
    const std::size_t prefix = (root_ / "").string().size();
    for (const fs::directory_entry& entry : entries) {
      const bool is_link = entry.is_symlink(error);
      const bool is_folder = entry.is_directory(error);
      if (is_link && is_folder && is_within(root_, entry.path())) {
        continue;
      }
      if (is_link) {
        require_outside(entry.path(), destination_);
      }
      if (is_folder) {
        (is_link ? linked_ : real_).push_back(entry.path());
      } else {
        tree_.files.push_back({entry.path().string().substr(prefix)});
      }
    }
  }

  const fs::path& root_;
  const fs::path& destination_;
  std::vector<fs::path> real_;
  std::vector<fs::path> linked_;
  SourceTree tree_;
};

}  // namespace

void require_outside(const fs::path& path, const fs::path& destination) {
  std::error_code error;
  if (fs::exists(destination, error) && is_within(path, destination)) {
    reject(fmt::format("{} {} the destination {}. Choose a destination apart from the source.",
                       path.string(),
                       fs::is_symlink(path, error) ? "is a link into" : "is, or is inside,",
                       destination.string()));
  }
}

SourceTree walk_source(const fs::path& root, const fs::path& destination) {
  require_outside(root, destination);
  SourceTree tree = TreeWalk(root, destination).run();
  for (fs::path above = destination;; above = above.parent_path()) {
    if (struct stat status{}; stat(above.c_str(), &status) == 0 && tree.has_folder(status)) {
      reject(fmt::format(
          "the destination {} is inside the source, to which {} belongs. Choose one apart from it.",
          destination.string(), above.string()));
    }
    if (!above.has_relative_path()) {
      return tree;
    }
  }
}

}  // namespace funnel::prepare
