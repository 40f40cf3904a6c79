#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace funnel {

namespace fs = std::filesystem;

namespace {

fs::path temporary_beside(const fs::path& target) {
  return target.parent_path() / fmt::format(".{}.{}.tmp", target.filename().string(), getpid());
}

FileDescriptor create(const fs::path& path) {
  return FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

}  // namespace

FileDescriptor::FileDescriptor(FileDescriptor&& other) noexcept
    : fd_(std::exchange(other.fd_, -1)) {}

FileDescriptor& FileDescriptor::operator=(FileDescriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) {
    close(fd_);
  }
}

TemporaryFolder::TemporaryFolder(const std::string& prefix) {
  std::string path = absolute(std::filesystem::temp_directory_path() / (prefix + "XXXXXX"));
  if (mkdtemp(path.data()) == nullptr) {
    const std::string cause = errno_text();
    throw Error(ErrorKind::failed, "cannot make " + path + ": " + cause);
  }
  path_ = path;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string errno_text() { return std::generic_category().message(errno); }

void throw_errno(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

std::optional<std::string> read_file(const fs::path& path, std::size_t max_bytes) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    return std::nullopt;
  }
  std::string content;
  std::array<char, 16384> chunk{};
  while (content.size() < max_bytes) {
    const ssize_t got =
        read(file.get(), chunk.data(), std::min(chunk.size(), max_bytes - content.size()));
    if (got == 0) {
      break;
    }
    if (got > 0) {
      content.append(chunk.data(), static_cast<std::size_t>(got));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return content;
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

fs::path absolute_from(const fs::path& base, const std::string& path) {
  const char* home = std::getenv("HOME");
  const bool from_home = home != nullptr && (path == "~" || path.starts_with("~/"));
  const fs::path joined = fs::absolute(from_home ? fs::path(home + path.substr(1)) : base / path);
  // Dropping "x/.." is wrong where x is a link.
  std::error_code error;
  const fs::path tidy = joined.lexically_normal();
  return !fs::exists(joined, error) || fs::equivalent(joined, tidy, error) ? tidy : joined;
}

fs::path link_target(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path named = fs::absolute(path);
  // weakly_canonical stops at a link whose file does not exist yet.
  for (int links = 0; links < kMostLinks && fs::is_symlink(named, error); ++links) {
    named = named.parent_path() / fs::read_symlink(named, error);
  }
  const fs::path target = fs::weakly_canonical(named, error);
  return error ? named : target;
}

bool is_draft_of(const fs::path& file, const fs::path& target) {
  const fs::path process = file.stem().extension();
  return file.extension() == ".tmp" && file.stem().stem() == "." + target.filename().string() &&
         process.string().find_first_not_of(".0123456789") == std::string::npos;
}

Draft::Draft(fs::path path, std::string_view content)
    : path_(std::move(path)),
      target_(link_target(path_)),
      temporary_(temporary_beside(target_)),
      file_(create(temporary_)) {
  check(file_ && write_all(file_.get(), content));
}

Draft::~Draft() { unlink(temporary_.c_str()); }

void Draft::sync() const { check(fsync(file_.get()) == 0); }

void Draft::publish() const { check(rename(temporary_.c_str(), target_.c_str()) == 0); }

void Draft::check(bool has_worked) const {
  if (!has_worked) {
    const std::string cause = errno_text();
    unlink(temporary_.c_str());
    throw Error(ErrorKind::failed, fmt::format("cannot write {}: {}", path_.string(), cause));
  }
}

void replace_file(const fs::path& path, std::string_view content) {
  const Draft draft(path, content);
  draft.sync();
  draft.publish();
}

void require_writable(const fs::path& path) {
  const auto refuse = [&path](const std::string& cause) {
    reject(fmt::format("cannot write {}: {}", path.string(), cause));
  };
  std::error_code error;
  if (!path.has_filename() || fs::is_directory(path, error)) {
    refuse("that is a folder; give a file name");
  }
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    refuse("that is not a regular file");
  }
  const fs::path target = link_target(path);
  if (fs::is_symlink(target, error)) {
    refuse("its links go round in a circle");
  }
  if (fs::exists(target, error) && access(target.c_str(), W_OK) != 0) {
    refuse(errno_text());
  }
  // One new folder is likely to be meant, and several are likely to be a typing mistake.
  const fs::path folder = target.parent_path();
  if (!fs::exists(folder.parent_path(), error)) {
    refuse(fmt::format("the folder {} does not exist", folder.parent_path().string()));
  }
  fs::create_directory(folder, error);
  if (error) {
    refuse(fmt::format("{}: {}", folder.string(), error.message()));
  }
  const fs::path temporary = temporary_beside(target);
  if (!create(temporary)) {
    refuse(errno_text());
  }
  unlink(temporary.c_str());
}

}  // namespace funnel
