// The folder that is written: whose it is, and files that appear in it whole or not at all.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "base/files.hpp"
#include "prepare/request.hpp"
#include "prepare/source.hpp"

namespace funnel::prepare {

inline constexpr const char* kSettingsName = ".funnel-prepare.json";

// Absolute, and without links. Rejects a path that cannot be a folder.
fs::path resolved_destination(const fs::path& typed);

// With the cause that errno gives.
[[noreturn]] void fail_to_write(const fs::path& path);

class Destination {
 public:
  // Changes nothing. Rejects a folder that has others' files, or was made with other settings.
  Destination(const Request& request, const Source& source);

  // Makes the folder if need be, and keeps other runs out of it.
  void claim();
  // Keeps earlier releases out from now on, since they would add images of their own kind.
  void mark_as_current();
  [[nodiscard]] bool was_started() const { return was_started_; }
  [[nodiscard]] const fs::path& root() const { return root_; }

  // The path of a name, once it is sure that no link on the way leads out of the destination.
  fs::path path_of(const std::string& name);
  // Nothing unless a regular file has that name.
  std::optional<Stamp> stamp_of(const std::string& name);
  // These three are for Funnel's own files, whose names start with ".funnel-prepare.". None is a
  // folder, which ImageFolder would take for a class.
  void write_own(const std::string& name, std::string_view content);
  // Nothing if there is no such file.
  [[nodiscard]] std::optional<std::string> read_own(const std::string& name) const;
  // Replaces the file, and opens it to add to.
  FileDescriptor restart_own(const std::string& name, std::string_view content);
  void remove_unfinished_files() const;

 private:
  void inspect();
  void require_same_settings(const std::string& stored) const;
  void lock();

  const Source& source_;
  fs::path root_;
  std::string settings_;
  bool was_started_ = false;
  FileDescriptor lock_;
  std::unordered_set<std::string> safe_folders_;
};

struct Crc {
  std::uint64_t bytes = 0;
  std::uint32_t value = 0;

  void add(std::string_view content);
};

// A file under a hidden name, which is removed unless it is published. Publishing replaces the
// name, and so never writes through a link or to a file that has other names.
class NewFile {
 public:
  NewFile(Destination& destination, const std::string& name);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  void append(std::string_view content);
  void sync() const;
  void publish();
  [[nodiscard]] const Crc& crc() const { return crc_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const fs::path& hidden_path() const { return hidden_; }

 private:
  fs::path path_;
  fs::path hidden_;
  int descriptor_;
  Crc crc_;
};

}  // namespace funnel::prepare
