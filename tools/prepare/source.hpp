// The dataset that is read: its images, as disk_read lists them, and all else that goes with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/warning.hpp"
#include "dataset/file.hpp"
#include "dataset/listing.hpp"
#include "prepare/source_tree.hpp"

namespace funnel::prepare {

// A file, or the part of a shard or database, to read from. Failures throw std::system_error.
struct OpenFile {
  disk::File file;
  std::uint64_t offset = 0;
  Stamp stamp;

  [[nodiscard]] std::string read(std::uint64_t start, std::uint64_t most_bytes) const;
};

struct Content {
  std::string bytes;
  Stamp stamp;
  std::int64_t label = -1;
};

class Source {
 public:
  using Format = disk::Listing::Format;

  // Rejects what has no images, and a destination that overlaps it.
  explicit Source(const Request& request);

  [[nodiscard]] const fs::path& path() const { return path_; }
  // Where the names of its files start from.
  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const std::vector<SourceFile>& images() const { return images_; }
  [[nodiscard]] const std::vector<SourceFile>& other_files() const { return tree_.files; }
  // Of a folder tree, by label.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  [[nodiscard]] const std::vector<Skipped>& unreadable() const { return tree_.unreadable; }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }
  [[nodiscard]] bool has_folder(const struct stat& status) const {
    return tree_.has_folder(status);
  }

  [[nodiscard]] fs::path path_of(const SourceFile& file) const;
  // Nothing if it cannot be reached.
  [[nodiscard]] std::optional<Stamp> stamp_of(const SourceFile& file) const;
  // Whether a name that is not listed may still be there, behind a broken link or a closed folder.
  [[nodiscard]] bool is_out_of_reach(const std::string& name) const;
  [[nodiscard]] OpenFile open(const SourceFile& file) const;
  // Throws Skip.
  [[nodiscard]] Content read(const SourceFile& file) const;

 private:
  void take_folder(const disk::Listing& listing);
  void take_list(const disk::Listing& listing, const Request& request);
  void take_packs(const disk::Listing& listing, const Request& request);
  void take_members(const Request& request);
  void gather_samples();
  void mark_masks(const Request& request);

  fs::path path_;
  fs::path root_;
  Format format_ = Format::folder;
  SourceTree tree_;  // its files are those that are not images
  std::vector<SourceFile> images_;
  std::vector<disk::Listing::Pack> packs_;
  std::vector<std::string> classes_;
  std::vector<Warning> warnings_;
};

}  // namespace funnel::prepare
