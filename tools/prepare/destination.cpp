#include "prepare/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"

namespace funnel::prepare {

namespace {

constexpr const char* kLockName = ".funnel-prepare.lock";
constexpr std::string_view kUnfinishedPrefix = ".funnel-prepare.unfinished-";

std::string settings_of(const Request& request, const Source& source) {
  const auto if_resizing = [&](int value) { return request.size > 0 ? Json(value) : Json(); };
  const auto if_given = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const auto if_true = [](bool flag) { return flag ? Json(true) : Json(); };
  const disk::DatasetOptions& dataset = request.dataset;
  // A key that is null equals one that is absent, as these last are from the first release's.
  return dump({{"version", 2},
               {"source", source.path().string()},
               {"format", request.format},
               {"size", if_resizing(request.size)},
               {"quality", if_resizing(request.quality)},
               {"baseline", if_true(request.baseline)},
               {"masks", if_given(request.masks.text())},
               {"no-default-masks", if_true(!request.default_masks)},
               {"include", if_given(dataset.include.text())},
               {"root", if_given(dataset.root)},
               {"extension", if_given(dataset.extension)},
               {"path_column", if_given(dataset.path_column)},
               {"label_column", if_given(dataset.label_column)}},
              2) +
         '\n';
}

}  // namespace

fs::path resolved_destination(const fs::path& typed) {
  if (typed.empty()) {
    reject("the destination's name is empty");
  }
  std::error_code error;
  // Twice, since "missing/../link" comes out of the first with its link unresolved.
  fs::path path = fs::weakly_canonical(fs::absolute(typed), error);
  if (!error) {
    path = fs::weakly_canonical(path, error);
  }
  if (error) {
    reject(fmt::format("cannot use the destination {}: {}", typed.string(), error.message()));
  }
  if (fs::exists(fs::symlink_status(path, error)) && !fs::is_directory(path, error)) {
    reject(fmt::format("the destination {} is not a folder", typed.string()));
  }
  return path.has_filename() ? path : path.parent_path();
}

void fail_to_write(const fs::path& path) {
  const std::string cause = errno_text();
  throw Error(ErrorKind::failed, fmt::format("cannot write {}: {}", path.string(), cause));
}

Destination::Destination(const Request& request, const Source& source)
    : source_(source), root_(request.destination), settings_(settings_of(request, source)) {
  inspect();
}

void Destination::inspect() {
  if (const auto stored = read_file(root_ / kSettingsName)) {
    require_same_settings(*stored);
    was_started_ = true;
    return;
  }
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_, error)) {
    const std::string name = entry.path().filename();
    if (name != kLockName && !name.starts_with(kUnfinishedPrefix) && name != "lost+found") {
      reject(
          fmt::format("the destination {} has files that prepare did not write, such as {}. "
                      "Choose a new or empty folder.",
                      root_.string(), name));
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    reject(fmt::format("cannot use the destination {}: {}", root_.string(), error.message()));
  }
}

void Destination::require_same_settings(const std::string& stored) const {
  const Json before = Json::parse(stored, nullptr, false);
  if (!before.is_object()) {
    reject((root_ / kSettingsName).string() + " is damaged. Choose a new destination.");
  }
  const auto text = [](const Json& value) { return value.is_null() ? "none" : dump(value); };
  const Json now = Json::parse(settings_);
  for (const auto& [key, value] : now.items()) {
    if (const Json old = before.value(key, Json());
        old != value && (key != "version" || old != 1)) {
      reject(
          fmt::format("{} was prepared with other settings: its {} is {}, not {}. Repeat "
                      "those to continue, or choose a new destination.",
                      root_.string(), key, text(old), text(value)));
    }
  }
}

void Destination::claim() {
  if (lock_) {
    return;
  }
  std::error_code error;
  fs::create_directories(root_, error);
  if (error) {
    throw Error(ErrorKind::failed,
                fmt::format("cannot make {}: {}", root_.string(), error.message()));
  }
  lock();
  const bool was_started = was_started_;
  inspect();
  if (was_started_ != was_started) {
    reject("another funnel prepare has begun to write to " + root_.string());
  }
  remove_unfinished_files();
  if (!was_started_) {
    mark_as_current();
  }
}

void Destination::mark_as_current() { write_own(kSettingsName, settings_); }

void Destination::lock() {
  const fs::path path = root_ / kLockName;
  lock_ = FileDescriptor(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!lock_) {
    fail_to_write(path);
  }
  // The workers of a killed run hold it for a moment longer. Some file systems have no locks.
  for (int tries = 0; flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 50) {
      reject("another funnel prepare is writing to " + root_.string());
    }
    usleep(20'000);
  }
}

fs::path Destination::path_of(const std::string& name) {
  for (std::size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
    const std::string folder = name.substr(0, end);
    struct stat status{};
    if (safe_folders_.contains(folder) || lstat((root_ / folder).c_str(), &status) != 0) {
      continue;
    }
    if (S_ISLNK(status.st_mode) || source_.has_folder(status)) {
      reject((root_ / folder).string() +
             " leads out of the destination, and prepare does not write through it");
    }
    safe_folders_.insert(folder);
  }
  return root_ / name;
}

std::optional<Stamp> Destination::stamp_of(const std::string& name) {
  struct stat status{};
  return lstat(path_of(name).c_str(), &status) == 0 && S_ISREG(status.st_mode)
             ? std::optional(Stamp::of(status))
             : std::nullopt;
}

void Destination::write_own(const std::string& name, std::string_view content) {
  NewFile file(*this, name);
  file.append(content);
  if (!content.empty()) {
    file.sync();
  }
  file.publish();
}

std::optional<std::string> Destination::read_own(const std::string& name) const {
  std::optional<std::string> text = read_file(root_ / name);
  if (!text && errno != ENOENT) {
    const std::string cause = errno_text();
    reject(fmt::format("cannot read {}: {}", (root_ / name).string(), cause));
  }
  return text;
}

FileDescriptor Destination::restart_own(const std::string& name, std::string_view content) {
  write_own(name, content);
  FileDescriptor file(open((root_ / name).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) {
    fail_to_write(root_ / name);
  }
  return file;
}

void Destination::remove_unfinished_files() const {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_, error)) {
    if (entry.path().filename().string().starts_with(kUnfinishedPrefix)) {
      unlink(entry.path().c_str());
    }
  }
}

void Crc::add(std::string_view content) {
  bytes += content.size();
  if (!content.empty()) {  // zlib starts again at a null pointer
    value = crc32_z(value, reinterpret_cast<const Bytef*>(content.data()), content.size());
  }
}

NewFile::NewFile(Destination& destination, const std::string& name)
    : path_(destination.path_of(name)) {
  static std::uint64_t made = 0;
  hidden_ = destination.root() / fmt::format("{}{}-{}", kUnfinishedPrefix, getpid(), ++made);
  descriptor_ = open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    fail_to_write(path_);
  }
}

NewFile::~NewFile() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
  if (!hidden_.empty()) {
    unlink(hidden_.c_str());
  }
}

void NewFile::append(std::string_view content) {
  crc_.add(content);
  if (!write_all(descriptor_, content)) {
    fail_to_write(path_);
  }
}

void NewFile::sync() const {
  if (fsync(descriptor_) != 0) {
    fail_to_write(path_);
  }
}

void NewFile::publish() {
  // A file server may report a full disk only now.
  if (close(std::exchange(descriptor_, -1)) != 0) {
    fail_to_write(path_);
  }
  if (std::rename(hidden_.c_str(), path_.c_str()) != 0) {
    // A folder is made at the last moment, since ImageFolder refuses an empty one.
    std::error_code error;
    fs::create_directories(path_.parent_path(), error);
    errno = error.value();
    if (error || std::rename(hidden_.c_str(), path_.c_str()) != 0) {
      fail_to_write(path_);
    }
  }
  hidden_.clear();
}

}  // namespace funnel::prepare
