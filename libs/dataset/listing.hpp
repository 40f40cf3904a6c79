// The items of a dataset, by id. An item takes 24 to 40 bytes and its name; folders are stored
// once.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/warning.hpp"

namespace funnel::disk {

// What changes when a file is written to.
struct Stamp {
  Stamp() = default;
  explicit Stamp(const struct stat& status)
      : bytes(status.st_size),
        seconds(status.st_mtim.tv_sec),
        nanoseconds(status.st_mtim.tv_nsec) {}
  bool operator==(const Stamp&) const = default;

  std::int64_t bytes = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
};

struct Listing;

// Counts cases of one problem, and keeps the first as an example.
class Cases {
 public:
  void add(const std::string& example) {
    if (count_++ == 0) {
      first_ = example;
    }
  }
  [[nodiscard]] bool any() const { return count_ > 0; }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] const std::string& first() const { return first_; }
  [[nodiscard]] std::string text() const {
    return count_ > 1 ? first_ + " (and " + std::to_string(count_ - 1) + " more)" : first_;
  }
  void warn(Listing& listing, const char* id, const std::string& opening,
            const std::string& ending = "") const;

 private:
  std::uint64_t count_ = 0;
  std::string first_;
};

struct Listing {
  enum class Format : std::uint8_t { folder, list, tar, lmdb };
  struct Folder {
    std::string path;  // absolute, and ends with a slash
    std::int64_t label = -1;
  };
  // A file that holds many items: a shard, or a database.
  struct Pack {
    std::string path;
    std::uint64_t bytes = 0;
    Stamp stamp;  // when it was listed
  };
  struct Item {
    std::uint64_t name_offset = 0;
    std::uint64_t bytes = 0;  // when it was listed
    std::uint32_t folder = 0;
    // The lowest id that is the same file. Links to one file share its pages in the cache.
    std::uint32_t original = 0;
  };

  Format format = Format::folder;
  std::string root;  // where the names of files start from; ends with a slash
  std::vector<Folder> folders;
  std::string names;  // each ends with a zero byte
  std::vector<Item> items;
  std::uint64_t unreachable_items = 0;  // such as missing files; each has zero bytes
  std::vector<std::uint32_t> one_id_per_device;
  Cases unreadable_folders;  // each with its cause
  std::vector<Warning> warnings;
  std::vector<std::int64_t> labels;  // by id; empty where the folder gives the label
  // Both are empty where each item is a file.
  std::vector<Pack> packs;             // one for each folder, which is named after it
  std::vector<std::uint64_t> offsets;  // by id, in its pack

  [[nodiscard]] const char* format_name() const {
    return std::array{"folder", "list", "tar", "lmdb"}.at(static_cast<std::size_t>(format));
  }
  [[nodiscard]] bool is_packed() const { return !packs.empty(); }
  [[nodiscard]] const Pack& pack(std::uint64_t id) const { return packs[items.at(id).folder]; }
  [[nodiscard]] const char* name(const Item& item) const { return &names[item.name_offset]; }
  [[nodiscard]] std::int64_t label(std::uint64_t id) const {
    return labels.empty() ? folders[items.at(id).folder].label : labels.at(id);
  }
  // Builds the path in storage, so that a reader need not allocate for each item. That of a packed
  // item, "shard.tar/member.jpg", only names it.
  const char* path(std::uint64_t id, std::string& storage) const {
    const Item& item = items.at(id);
    return storage.assign(folders[item.folder].path).append(name(item)).c_str();
  }
  // A member's name, a key, or a path from the root. That of a file outside the root is absolute.
  [[nodiscard]] std::string name_in_dataset(std::uint64_t id) const {
    std::string whole = name(items.at(id));
    if (!is_packed()) {
      path(id, whole);
      whole.erase(0, whole.starts_with(root) ? root.size() : 0);
    }
    return whole.erase(0, whole.starts_with("./") ? 2 : 0);
  }
  // As path, for the file that holds the item.
  const char* file(std::uint64_t id, std::string& storage) const {
    return is_packed() ? storage.assign(pack(id).path).c_str() : path(id, storage);
  }

  void add_item(std::size_t folder, std::string_view item_name, std::uint64_t bytes) {
    items.push_back({names.size(), bytes, static_cast<std::uint32_t>(folder),
                     static_cast<std::uint32_t>(items.size())});
    names.append(item_name).push_back('\0');
  }
};

inline void Cases::warn(Listing& listing, const char* id, const std::string& opening,
                        const std::string& ending) const {
  if (any()) {
    listing.warnings.push_back({id, opening + text() + ending + "."});
  }
}

}  // namespace funnel::disk
