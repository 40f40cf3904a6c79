// The files as the job sees them: what it has written, laid over the user's own.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "protect/stores.hpp"

namespace funnel::protect {

// A link in a store that starts with this stands for the user's file that follows, so that
// renaming one copies nothing. No real path starts so.
inline constexpr std::string_view kAliasPrefix = "/dev/null/original";

enum class Place : std::uint8_t {
  missing,
  // The user's, and never to be written.
  original,
  // The job's own, in a store.
  stored,
  // Not protected: /proc, /sys and the folder that the job shares with Funnel.
  outside
};

struct Node {
  // Absolute, and without links. That of the root is empty.
  std::string path;
  Place place = Place::missing;
  // Where it really is.
  std::string real;
  struct stat status{};
  // Of the nearest original folder above it, which decides its store.
  dev_t device = 0;
  bool in_original_folder = false;
  // Whether the user's own file at this path would show if the job's were gone.
  bool has_original = false;

  [[nodiscard]] bool exists() const { return place != Place::missing; }
  [[nodiscard]] bool is_folder() const { return S_ISDIR(status.st_mode); }
  [[nodiscard]] bool is_link() const { return S_ISLNK(status.st_mode); }
  [[nodiscard]] bool is_file() const { return S_ISREG(status.st_mode); }
  [[nodiscard]] std::string name() const { return path.substr(path.rfind('/') + 1); }
  [[nodiscard]] std::string folder() const { return path.substr(0, path.rfind('/')); }
};

struct Question {
  // For /proc/self.
  pid_t thread = 0;
  bool follows_link = true;
  bool is_to_change = false;
};

struct Lookup {
  Node node;
  // Whether the kernel, given the same path, could come to something else.
  bool is_diverted = false;
  // If the way there is broken. A last name that is missing is no error.
  int error = 0;
};

struct FolderEntry {
  std::string name;
  ino_t inode;
  unsigned char type;
};

class View {
 public:
  explicit View(std::string shared_folder) : shared_folder_(std::move(shared_folder)) {}

  // The path is absolute.
  [[nodiscard]] Lookup look_up(const std::string& path, const Question& question) const;
  [[nodiscard]] Node child_of(const Node& folder, const std::string& name) const;

  // Without "." and "..".
  [[nodiscard]] std::vector<FolderEntry> list(const Node& folder) const;
  // Whether the kernel would list an open folder, given by its real path, wrongly.
  [[nodiscard]] bool lists_differently(const std::string& folder) const;

  Stores stores;
  // The user's files that the job has removed or replaced, with all that is below them.
  std::set<std::string> hidden;
  // When the job last added to one of the user's folders, or took from it.
  std::map<std::string, timespec> modified;

 private:
  class Walk;

  std::string shared_folder_;
};

// Throws CallFailed.
std::string link_text(const std::string& path);

}  // namespace funnel::protect
