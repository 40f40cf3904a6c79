#include "protect/view.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "base/text.hpp"
#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

bool is_there(const std::string& path, struct stat& status) {
  const bool found = lstat(path.c_str(), &status) == 0;
  require(found || errno == ENOENT || errno == ENOTDIR, errno);
  return found;
}

Node root_node() {
  static const Node root = [] {
    Node node{.place = Place::original, .real = "/", .has_original = true};
    is_there("/", node.status);
    node.device = node.status.st_dev;
    return node;
  }();
  return root;
}

dev_t device_below(const Node& folder) {
  return folder.place == Place::original ? folder.status.st_dev : folder.device;
}

std::vector<FolderEntry> entries_of(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  require(stream || errno == ENOENT, errno);
  std::vector<FolderEntry> entries;
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    if (const std::string name = entry->d_name; name != "." && name != "..") {
      entries.push_back({name, entry->d_ino, entry->d_type});
    }
  }
  return entries;
}

}  // namespace

std::string link_text(const std::string& path) {
  std::array<char, PATH_MAX> text{};
  const ssize_t bytes = checked(readlink(path.c_str(), text.data(), text.size()));
  return {text.data(), static_cast<std::size_t>(bytes)};
}

// Resolves a path name by name, as the kernel does.
class View::Walk {
 public:
  Walk(const View& view, const Question& question) : view_(&view), question_(question) {}

  Lookup along(const std::string& path) {
    try {
      for (queue(path); !names_.empty();) {
        const std::string name = std::move(names_.back());
        names_.pop_back();
        step(name);
      }
      const Node& node = trail_.back();
      require(!path.ends_with('/') || !node.exists() || node.is_folder(), ENOTDIR);
      return {node, is_diverted_};
    } catch (const CallFailed& failure) {
      return {.is_diverted = is_diverted_, .error = failure.error};
    }
  }

 private:
  void queue(const std::string& path) {
    if (path.starts_with('/')) {
      trail_ = {root_node()};
    }
    std::vector<std::string> names = split(path, '/');
    std::erase(names, "");
    names_.insert(names_.end(), names.rbegin(), names.rend());
  }

  void step(const std::string& name) {
    const Node& folder = trail_.back();
    require(folder.exists(), ENOENT);
    require(folder.is_folder(), ENOTDIR);
    if (name == "." || name == "..") {
      trail_.resize(trail_.size() - (name == ".." && trail_.size() > 1 ? 1 : 0));
      return;
    }
    Node node = view_->child_of(folder, name);
    // A working folder or a descriptor may lead into a store.
    if (view_->stores.is_store(node.path)) {
      is_diverted_ = true;
      trail_ = {root_node()};
      return;
    }
    is_diverted_ = is_diverted_ ||
                   (node.exists() ? node.real != node.path : view_->hidden.contains(node.path));
    if (!node.is_link() || (names_.empty() && !question_.follows_link)) {
      trail_.push_back(std::move(node));
    } else {
      follow(std::move(node));
    }
  }

  void follow(Node link) {
    constexpr int kMostLinks = 40;
    require(++links_ <= kMostLinks, ELOOP);
    if (link.path == "/proc/self" || link.path == "/proc/thread-self") {
      link.path = link.real = fmt::format("/proc/{}", question_.thread);
      require(is_there(link.real, link.status), ENOENT);
      trail_.push_back(std::move(link));
    } else if (link.folder().starts_with("/proc/") && stays_with_open_file(link)) {
      checked(stat(link.real.c_str(), &link.status));
      trail_.push_back(std::move(link));
    } else {
      queue(link_text(link.real));
    }
  }

  // A link such as /proc/1/fd/3 leads to the open file itself. Its name is needed only to go on
  // from there, or to keep a file that was opened for reading from being changed.
  [[nodiscard]] bool stays_with_open_file(const Node& link) const {
    struct stat target{};
    checked(stat(link.real.c_str(), &target));
    const bool has_name =
        (S_ISREG(target.st_mode) || S_ISDIR(target.st_mode)) && target.st_nlink > 0;
    const bool is_open_for_writing =
        link.folder().ends_with("/fd") && (link.status.st_mode & S_IWUSR) != 0;
    return !has_name || (names_.empty() && (!question_.is_to_change || is_open_for_writing));
  }

  const View* view_;
  Question question_;
  // From the root to where it has come.
  std::vector<Node> trail_;
  // The next comes last.
  std::vector<std::string> names_;
  int links_ = 0;
  bool is_diverted_ = false;
};

Lookup View::look_up(const std::string& path, const Question& question) const {
  return Walk(*this, question).along(path);
}

Node View::child_of(const Node& folder, const std::string& name) const {
  Node node{.path = folder.path + '/' + name,
            .device = device_below(folder),
            .in_original_folder = folder.place == Place::original};
  node.real = node.path;
  if (folder.place == Place::outside || node.path == "/proc" || node.path == "/sys" ||
      node.path == shared_folder_) {
    node.place = Place::outside;
    is_there(node.path, node.status);
    return node;
  }
  node.has_original =
      node.in_original_folder && !hidden.contains(node.path) && is_there(node.path, node.status);
  node.place = node.has_original ? Place::original : Place::missing;

  const std::string* store = stores.find(node.device);
  struct stat stored{};
  // A folder that is in both places stays the user's, and shows the files of both.
  if (store == nullptr || !is_there(*store + node.path, stored) ||
      (node.is_folder() && S_ISDIR(stored.st_mode))) {
    return node;
  }
  node.place = Place::stored;
  node.real = *store + node.path;
  node.status = stored;
  if (const std::string text = node.is_link() ? link_text(node.real) : "";
      text.starts_with(kAliasPrefix)) {
    node.place = Place::original;
    node.real = text.substr(kAliasPrefix.size());
    checked(lstat(node.real.c_str(), &node.status));
  }
  return node;
}

bool View::lists_differently(const std::string& folder) const {
  const std::string path = folder == "/" ? "" : folder;
  // By way of "..", the job may even have opened the store's side of one of the user's folders.
  return stores.without_store(path) != path || modified.contains(path) || stores.has_store_in(path);
}

std::vector<FolderEntry> View::list(const Node& folder) const {
  const std::string* store = stores.find(device_below(folder));
  std::vector<FolderEntry> stored =
      store == nullptr ? std::vector<FolderEntry>() : entries_of(*store + folder.path);
  std::set<std::string> stored_names;
  for (FolderEntry& entry : stored) {
    if (entry.type != DT_REG) {
      const struct stat status = child_of(folder, entry.name).status;
      entry = {entry.name, status.st_ino, static_cast<unsigned char>(IFTODT(status.st_mode))};
    }
    stored_names.insert(entry.name);
  }
  if (folder.place != Place::original) {
    return stored;
  }
  std::vector<FolderEntry> entries = entries_of(folder.real);
  std::erase_if(entries, [&](const FolderEntry& entry) {
    const std::string path = folder.path + '/' + entry.name;
    return stored_names.contains(entry.name) || hidden.contains(path) || stores.is_store(path);
  });
  entries.insert(entries.end(), stored.begin(), stored.end());
  return entries;
}

}  // namespace funnel::protect
