#include "planning/synthetic/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>

#include "base/error.hpp"

namespace funnel::synthetic {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kDraftPrefix = ".draft-";

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void remove_abandoned_drafts(const fs::path& cache, bool no_other_run) {
  const auto a_day_ago = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(cache, ignored)) {
    if (entry.path().filename().string().starts_with(kDraftPrefix) &&
        (no_other_run || entry.last_write_time(ignored) < a_day_ago)) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace

std::optional<fs::path> preferred_cache() {
  if (const fs::path chosen = from_environment("FUNNEL_CACHE_DIR"); !chosen.empty()) {
    return fs::absolute(chosen);
  }
  if (const fs::path caches = from_environment("XDG_CACHE_HOME"); caches.is_absolute()) {
    return caches / "funnel";
  }
  if (const fs::path home = from_environment("HOME"); home.is_absolute()) {
    return home / ".cache/funnel";
  }
  return std::nullopt;
}

bool make_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return !error && access(folder.c_str(), W_OK | X_OK) == 0;
}

fs::path fallback_cache() {
  std::error_code error;
  const fs::path temp = fs::temp_directory_path(error);
  fs::path folder = fs::absolute(error ? "/tmp" : temp) / fmt::format("funnel-{}", geteuid());
  mkdir(folder.c_str(), 0700);
  // In a shared temp folder, another user could have made this name first.
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || !make_writable_folder(folder)) {
    reject(
        fmt::format("no place for the synthetic photos: neither the cache folder nor {} can be "
                    "used. Set FUNNEL_CACHE_DIR to a folder that you can write to",
                    folder.string()));
  }
  return folder;
}

CacheLock::CacheLock(const fs::path& cache, const std::function<void()>& while_waiting)
    : file_(open((cache / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      return;
    }
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  held_ = true;
}

Draft::Draft(const fs::path& cache, const CacheLock& lock)
    : path_(cache / fmt::format("{}{}-{:x}", kDraftPrefix, getpid(), std::random_device()())) {
  remove_abandoned_drafts(cache, lock.held());
  if (mkdir(path_.c_str(), 0777) != 0) {
    reject(fmt::format("cannot write to {}: {}", cache.string(), errno_text()));
  }
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Draft::publish(const fs::path& target) const {
  std::error_code error;
  fs::rename(path_, target, error);
  if (error && error != std::errc::directory_not_empty && error != std::errc::file_exists) {
    reject(fmt::format("cannot write {}: {}", target.string(), error.message()));
  }
}

}  // namespace funnel::synthetic
