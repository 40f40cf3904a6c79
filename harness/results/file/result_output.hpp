// The file that a sweep saves to, kept from other runs while this one lives.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/output_file.hpp"
#include "results/result/result.hpp"

namespace funnel {

class ResultOutput {
 public:
  // Without a path, it takes a new name under results/. It rejects a path that cannot be written,
  // that holds something else, or that another run is writing.
  ResultOutput(const std::optional<std::string>& path, const std::string& label);
  ~ResultOutput();
  ResultOutput(const ResultOutput&) = delete;
  ResultOutput& operator=(const ResultOutput&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return file_->path(); }
  // What it removes at its end: the lock, and the folder if it made that and it is empty.
  [[nodiscard]] std::vector<std::string> leftovers() const;
  // Says that the file's points live on in this run, so that it need not be set aside.
  void continue_it() { has_saved_ = true; }
  void save(const Result& result);

 private:
  // False if another run holds the lock.
  bool try_to_lock();
  void remove_abandoned_drafts() const;
  void set_aside_unfinished() const;

  std::optional<OutputFile> file_;
  std::filesystem::path lock_path_;
  std::filesystem::path new_folder_;
  FileDescriptor lock_;
  bool has_saved_ = false;
};

}  // namespace funnel
