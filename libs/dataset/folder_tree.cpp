#include "dataset/folder_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>
#include <memory>
#include <numeric>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/files.hpp"
#include "dataset/file_names.hpp"
#include "dataset/originals.hpp"

namespace funnel::disk {

namespace fs = std::filesystem;

namespace {

struct Found {
  Listing::Item item;
  Inode inode;
};

// With the slash lowest, a folder's subfolders follow it before any other folder does.
bool in_tree_order(std::string_view first, std::string_view second) {
  const auto priority = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  return std::ranges::lexicographical_compare(first, second, {}, priority, priority);
}

class Walk {
 public:
  Walk(const std::string& root, const DatasetOptions& options, Progress progress)
      : root_(root.ends_with('/') ? root : root + '/'),
        options_(&options),
        progress_(std::move(progress)) {
    listing_.root = root_;
  }

  FolderTree run() && {
    keep_out_of_ancestors();
    real_folders_.push_back(root_);
    // Links wait, so that a folder which has a real path in the tree is listed under that path.
    while (!real_folders_.empty() || !linked_folders_.empty()) {
      auto& queue = real_folders_.empty() ? linked_folders_ : real_folders_;
      const std::string folder = std::move(queue.front());
      queue.pop_front();
      visit(folder);
    }
    sort_items();
    assign_labels();
    find_originals(listing_, [this](std::uint32_t id) { return found_[id].inode; });
    other_images_.warn(listing_, "items_left_out", kOtherImageLeftOut);
    std::ranges::sort(shards_, in_tree_order);
    std::ranges::sort(databases_, in_tree_order);
    return {std::move(listing_), std::move(shards_), std::move(databases_), std::move(other_data_)};
  }

 private:
  // A link to a folder above the root is a loop too, and would bring in the root's neighbours.
  void keep_out_of_ancestors() {
    std::error_code ignored;
    for (fs::path folder = fs::canonical(root_, ignored); folder.has_relative_path();) {
      folder = folder.parent_path();
      if (struct stat status{}; stat(folder.c_str(), &status) == 0) {
        visited_.insert({status.st_dev, status.st_ino});
      }
    }
  }

  void visit(const std::string& folder) {
    const auto close_folder = [](DIR* open_folder) { closedir(open_folder); };
    const std::unique_ptr<DIR, decltype(close_folder)> entries(opendir(folder.c_str()));
    struct stat status{};
    if (!entries || fstat(dirfd(entries.get()), &status) != 0) {
      report_unreadable(folder);
      return;
    }
    if (!visited_.insert({status.st_dev, status.st_ino}).second && folder != root_) {
      return;
    }
    const auto real_before = std::ssize(real_folders_);
    const auto linked_before = std::ssize(linked_folders_);
    for (errno = 0; const dirent* entry = readdir(entries.get()); errno = 0) {
      consider(folder, dirfd(entries.get()), *entry);
      progress_.show([this] { return listing_text(found_.size()); });
    }
    if (errno != 0) {
      report_unreadable(folder);
    }
    // Which of two links to one folder wins must not depend on the file system's order.
    std::sort(real_folders_.begin() + real_before, real_folders_.end(), in_tree_order);
    std::sort(linked_folders_.begin() + linked_before, linked_folders_.end(), in_tree_order);
  }

  void report_unreadable(const std::string& folder) {
    const std::string cause = errno_text();
    const std::string problem = folder.substr(0, folder.size() - 1) + ": " + cause;
    if (folder == root_) {
      throw BadInput("cannot list the dataset folder " + problem);
    }
    listing_.unreadable_folders.add(problem);
  }

  [[nodiscard]] bool is_item(const std::string& folder, const char* name) const {
    return options_->include.is_set()
               ? options_->include.matches(folder.substr(root_.size()) + name)
               : has_image_extension(name);
  }

  void note_left_out(const std::string& folder, const char* name) {
    if (options_->include.is_set()) {
      return;
    }
    other_data_.consider(folder, name);
    if (has_other_image_extension(name)) {
      other_images_.add(folder + name);
    }
  }

  void consider(const std::string& folder, int folder_descriptor, const dirent& entry) {
    const char* name = entry.d_name;
    const bool is_shard = has_shard_extension(name);
    const bool is_image = !is_shard && is_item(folder, name);
    if (name == kLmdbDataFile) {
      databases_.push_back(folder);
    }
    if (name[0] == '.') {
      return;
    }
    if (!is_image && entry.d_type != DT_DIR) {
      note_left_out(folder, name);
    }
    if (entry.d_type == DT_REG && !is_image && !is_shard) {
      return;
    }
    struct stat status{};
    bool reached = fstatat(folder_descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    const bool is_link = reached && S_ISLNK(status.st_mode);
    if (is_link) {
      reached = fstatat(folder_descriptor, name, &status, 0) == 0;
    }
    const int error = errno;
    if (reached ? S_ISDIR(status.st_mode) : entry.d_type == DT_DIR) {
      (is_link ? linked_folders_ : real_folders_).push_back(folder + name + '/');
    } else if (is_image && !reached) {
      add_item(folder, name, {});  // such as a broken link: it is named when it is skipped
    } else if (is_image && S_ISREG(status.st_mode)) {
      add_item(folder, name, status);
    } else if (is_shard) {
      shards_.push_back(folder + name);
    } else if (!reached) {
      // Nothing tells what it was, and it may have been a whole class.
      listing_.unreadable_folders.add(folder + name + (is_link ? " (a broken link): " : ": ") +
                                      std::generic_category().message(error));
    }
  }

  void add_item(const std::string& folder, const char* name, const struct stat& status) {
    if (listing_.folders.empty() || listing_.folders.back().path != folder) {
      listing_.folders.push_back({folder});
    }
    const Listing::Item item{listing_.names.size(), static_cast<std::uint64_t>(status.st_size),
                             static_cast<std::uint32_t>(listing_.folders.size() - 1)};
    found_.push_back({item, {status.st_dev, status.st_ino}});
    listing_.names.append(name).push_back('\0');
  }

  void sort_items() {
    std::vector<std::uint32_t> order(listing_.folders.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [this](std::uint32_t a, std::uint32_t b) {
      return in_tree_order(listing_.folders[a].path, listing_.folders[b].path);
    });
    std::vector<std::uint32_t> new_index(order.size());
    std::vector<Listing::Folder> sorted;
    for (const std::uint32_t old_index : order) {
      new_index[old_index] = static_cast<std::uint32_t>(sorted.size());
      sorted.push_back(std::move(listing_.folders[old_index]));
    }
    listing_.folders = std::move(sorted);
    for (Found& file : found_) {
      file.item.folder = new_index[file.item.folder];
    }
    std::ranges::sort(found_, [this](const Found& a, const Found& b) {
      return a.item.folder != b.item.folder
                 ? a.item.folder < b.item.folder
                 : std::strcmp(listing_.name(a.item), listing_.name(b.item)) < 0;
    });
    listing_.names.shrink_to_fit();
    listing_.items.reserve(found_.size());
    for (const Found& file : found_) {
      listing_.items.push_back(file.item);
    }
  }

  void assign_labels() {
    std::string_view current_class;
    std::int64_t label = -1;
    for (Listing::Folder& folder : listing_.folders) {
      const std::string_view below = std::string_view(folder.path).substr(root_.size());
      const std::string_view top_level = below.substr(0, below.find('/'));
      if (top_level != current_class) {
        current_class = top_level;
        ++label;
      }
      folder.label = label;
    }
  }

  std::string root_;
  const DatasetOptions* options_;
  Progress progress_;
  std::deque<std::string> real_folders_;
  std::deque<std::string> linked_folders_;
  std::set<Inode> visited_;
  std::vector<Found> found_;
  Listing listing_;
  Cases other_images_;
  OtherData other_data_;
  std::vector<std::string> shards_;
  std::vector<std::string> databases_;
};

}  // namespace

FolderTree walk_folder_tree(const std::string& root, const DatasetOptions& options,
                            const Progress& progress) {
  return Walk(root, options, progress).run();
}

}  // namespace funnel::disk
