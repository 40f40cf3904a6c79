#include "protect/stores.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "protect/failure.hpp"
#include "protect/shortcuts.hpp"

namespace funnel::protect {

namespace {

namespace fs = std::filesystem;

// On NFS, only a lock on a file holds against other hosts.
FileDescriptor locked(const fs::path& store) {
  FileDescriptor lock(open((store / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRWXU));
  return lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : FileDescriptor();
}

void remove_abandoned_stores(const fs::path& folder) {
  // A younger one may be about to be locked.
  constexpr time_t kLeastSeconds = 10;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    struct stat status{};
    if (entry->path().filename().string().starts_with(kStorePrefix) &&
        lstat(entry->path().c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == geteuid() && std::time(nullptr) - status.st_mtime > kLeastSeconds &&
        locked(entry->path())) {
      remove_tree(entry->path());
    }
  }
}

// What is written to a mounted bucket would be sent to it.
bool may_be_a_bucket(const fs::path& folder) {
  // RHEL 8's headers lack it.
  constexpr int kFuseMagic = 0x65735546;
  struct statfs system{};
  return statfs(folder.c_str(), &system) != 0 || system.f_type == kFuseMagic;
}

}  // namespace

void remove_tree(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(path, error))) {
    chmod(path.c_str(), S_IRWXU);
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      remove_tree(entry->path());
    }
  }
  fs::remove(path, error);
}

Stores::~Stores() {
  for (auto& [store, lock] : locks_) {
    // NFS would keep an open file, and with it the folder.
    lock = {};
    remove_tree(store);
  }
}

const std::string* Stores::find(dev_t device) const {
  const auto found = by_device_.find(device);
  return found == by_device_.end() ? nullptr : &found->second;
}

bool Stores::make_in(const fs::path& folder, dev_t device) {
  std::error_code error;
  std::string store = fs::canonical(folder, error) / (std::string(kStorePrefix) + "XXXXXX");
  if (error || mkdtemp(store.data()) == nullptr) {
    return false;
  }
  locks_[store] = locked(store);
  by_device_[device] = store;
  remove_abandoned_stores(folder);
  return true;
}

const std::string& Stores::provide(dev_t device, const fs::path& path) {
  if (const std::string* store = find(device)) {
    return *store;
  }
  std::error_code ignored;
  const std::vector<fs::path> temporary{fs::temp_directory_path(ignored), "/tmp", "/var/tmp"};
  // After those, the folder that is furthest from the user's own.
  std::vector<fs::path> candidates = temporary;
  fs::path ancestor;
  for (const fs::path& name : path.parent_path()) {
    candidates.push_back(ancestor /= name);
  }
  for (const fs::path& folder : candidates) {
    if (struct stat status{}; stat(folder.c_str(), &status) == 0 && status.st_dev == device &&
                              !may_be_a_bucket(folder) && make_in(folder, device)) {
      return by_device_[device];
    }
  }
  if (std::ranges::none_of(temporary, [&](const fs::path& one) { return make_in(one, device); })) {
    throw Refusal{fmt::format("it writes {}, and no temporary folder can take that instead: {}",
                              path.string(), errno_text())};
  }
  return by_device_[device];
}

bool Stores::has_store_in(const std::string& folder) const {
  return std::ranges::any_of(locks_, [&folder](const auto& store) {
    return std::string_view(store.first).substr(0, store.first.rfind('/')) == folder;
  });
}

std::string Stores::without_store(const std::string& path) const {
  for (const auto& [store, lock] : locks_) {
    if (path.starts_with(store + '/')) {
      return path.substr(store.size());
    }
  }
  return path;
}

}  // namespace funnel::protect
