// The folder where generated data is kept between runs.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/files.hpp"

namespace funnel::synthetic {

// $FUNNEL_CACHE_DIR, else $XDG_CACHE_HOME/funnel, else ~/.cache/funnel. It may not exist yet.
std::optional<std::filesystem::path> preferred_cache();

// Makes the folder if it is missing.
bool make_writable_folder(const std::filesystem::path& folder);

// This user's own folder in the temp directory. Rejects if there can be none.
std::filesystem::path fallback_cache();

// Keeps other runs from writing to the cache. It ends with the process, however that ends.
class CacheLock {
 public:
  // while_waiting may throw to give up.
  CacheLock(const std::filesystem::path& cache, const std::function<void()>& while_waiting);
  // False on a file system without locks.
  [[nodiscard]] bool held() const { return held_; }

 private:
  FileDescriptor file_;
  bool held_ = false;
};

// A hidden folder to fill, which is removed unless it is published.
class Draft {
 public:
  // Also removes the drafts that killed runs left behind.
  Draft(const std::filesystem::path& cache, const CacheLock& lock);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Renames it in one step. If another run got there first, that run's folder stays.
  void publish(const std::filesystem::path& target) const;

 private:
  std::filesystem::path path_;
};

}  // namespace funnel::synthetic
