#include "protect/changes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "base/units.hpp"
#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

// A database's file may be a terabyte of holes.
void copy_data(int from, int to, const std::atomic<bool>& is_ending) {
  constexpr off_t kChunkBytes = 16 << 20;
  for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t end = std::min(checked(lseek(from, at, SEEK_HOLE)), at + kChunkBytes);
    checked(lseek(to, at, SEEK_SET));
    require(checked(sendfile(to, from, &at, end - at)) > 0 && !is_ending, EIO);
  }
  require(errno == ENXIO, errno);
}

void copy_file(const Node& file, const std::string& copy, bool keeps_content,
               const std::atomic<bool>& is_ending) {
  const FileDescriptor to(checked(open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRWXU)));
  if (keeps_content) {
    const FileDescriptor from(checked(open(file.real.c_str(), O_RDONLY)));
    checked(ftruncate(to.get(), file.status.st_size));
    copy_data(from.get(), to.get(), is_ending);
  }
  const std::array times{file.status.st_atim, file.status.st_mtim};
  fchmod(to.get(), file.status.st_mode & ACCESSPERMS);
  futimens(to.get(), times.data());
}

bool is_mount_point(const Node& node) {
  return node.place == Place::original && node.is_folder() && node.status.st_dev != node.device;
}

}  // namespace

std::string Changes::place_of(const Node& node) {
  const std::string& store = view_->stores.provide(node.device, node.path);
  std::error_code error;
  std::filesystem::create_directories(store + node.folder(), error);
  require(!error, error.value());
  shortcuts_->add_changed(node.name());
  if (node.folder() == "/dev/shm") {
    shortcuts_->set_shared_memory_folder(store + node.folder());
  }
  return store + node.path;
}

void Changes::require_writable_folder(const Node& node) const {
  if (node.in_original_folder) {
    checked(access((node.folder() + '/').c_str(), W_OK));
  }
}

void Changes::note_changed_entry(const Node& node) {
  shortcuts_->add_changed(node.name());
  if (node.in_original_folder) {
    const std::string folder = node.folder();
    shortcuts_->add_changed(folder.substr(folder.rfind('/') + 1));
    clock_gettime(CLOCK_REALTIME, &view_->modified[folder]);
  }
}

void Changes::hide_original(const Node& node) {
  note_changed_entry(node);
  if (node.has_original) {
    view_->hidden.insert(node.path);
    note_gone(node);
  }
}

// Any path may lead through a link to a folder, by way of other links.
void Changes::note_gone(const Node& original) {
  std::error_code ignored;
  if (std::filesystem::is_symlink(original.path, ignored) &&
      std::filesystem::is_directory(original.path, ignored)) {
    shortcuts_->add_every_name();
  }
}

std::string Changes::place_for_new(const Node& node) {
  require(!node.exists(), EEXIST);
  require_writable_folder(node);
  note_changed_entry(node);
  return place_of(node);
}

std::string Changes::copy_for_writing(const Node& file, bool keeps_content) {
  constexpr double kMostBytes = 10e9;
  if (const double bytes = 512 * static_cast<double>(file.status.st_blocks);
      keeps_content && bytes > kMostBytes) {
    throw Refusal{fmt::format(
        "it opens {} for writing, which has {}, and Funnel copies no file of over {}. If the "
        "script only reads that file, open it read-only",
        file.path, bytes_text(bytes), bytes_text(kMostBytes))};
  }
  const std::string place = place_of(file);
  // A part of a copy must never show.
  const std::string draft = *view_->stores.find(file.device) + "/.draft";
  unlink(draft.c_str());
  copy_file(file, draft, keeps_content, *is_ending_);
  checked(std::rename(draft.c_str(), place.c_str()));
  return place;
}

void Changes::remove(const Node& node, bool as_folder) {
  require(node.exists(), ENOENT);
  require(node.is_folder() == as_folder, as_folder ? ENOTDIR : EISDIR);
  require(!node.path.empty() && !is_mount_point(node), EBUSY);
  require_writable_folder(node);
  require(!as_folder || view_->list(node).empty(), ENOTEMPTY);
  if (const std::string* store = view_->stores.find(node.device)) {
    const bool is_removed = std::remove((*store + node.path).c_str()) == 0;
    require(is_removed || errno == ENOENT, errno);
  }
  hide_original(node);
}

void Changes::make_link(const std::string& text, const std::string& place) {
  shortcuts_->add_link();
  checked(symlink(text.c_str(), place.c_str()));
}

void Changes::make_alias(const Node& original, const std::string& place) {
  if (original.is_link()) {
    make_link(link_text(original.real), place);
  } else {
    checked(symlink((std::string(kAliasPrefix) + original.real).c_str(), place.c_str()));
  }
}

std::string Changes::make_movable(const Node& node) {
  std::string place = place_of(node);
  if (node.place != Place::original || node.real != node.path) {
    return place;
  }
  require(!is_mount_point(node), EBUSY);
  if (!node.is_folder()) {
    make_alias(node, place);
    note_gone(node);
    return place;
  }
  require(mkdir(place.c_str(), node.status.st_mode | S_IRWXU) == 0 || errno == EEXIST, errno);
  for (const FolderEntry& entry : view_->list(node)) {
    require(!*is_ending_, EIO);
    make_movable(view_->child_of(node, entry.name));
  }
  return place;
}

void Changes::rename(const Node& from, const Node& to, unsigned flags) {
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  require(from.exists() && (to.exists() || !exchanges), ENOENT);
  require(from.device == to.device, EXDEV);
  require(!to.exists() || (flags & RENAME_NOREPLACE) == 0, EEXIST);
  if (from.path == to.path) {
    return;
  }
  require(!to.path.starts_with(from.path + '/'), EINVAL);
  require(!from.path.starts_with(to.path + '/'), exchanges ? EINVAL : ENOTEMPTY);
  require(!is_mount_point(to), EBUSY);
  require_writable_folder(from);
  require_writable_folder(to);
  if (to.exists() && !exchanges) {
    require(from.is_folder() == to.is_folder(), to.is_folder() ? EISDIR : ENOTDIR);
    require(!to.is_folder() || view_->list(to).empty(), ENOTEMPTY);
  }
  const std::string source = make_movable(from);
  const std::string target = exchanges ? make_movable(to) : place_of(to);
  checked(renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), flags));
  hide_original(from);
  hide_original(to);
}

void Changes::link(const Node& from, const Node& to) {
  require(from.exists(), ENOENT);
  require(!to.exists(), EEXIST);
  require(!from.is_folder(), EPERM);
  require(from.place == Place::outside || from.device == to.device, EXDEV);
  const std::string target = place_for_new(to);
  if (from.place == Place::original) {
    // A real link would change the user's file's count, and let writes through.
    make_alias(from, target);
  } else {
    const int flags = from.place == Place::outside ? AT_SYMLINK_FOLLOW : 0;
    checked(linkat(AT_FDCWD, from.real.c_str(), AT_FDCWD, target.c_str(), flags));
  }
}

}  // namespace funnel::protect
