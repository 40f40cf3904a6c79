#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace funnel {

// Owns a file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept;
  FileDescriptor& operator=(FileDescriptor&& other) noexcept;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// A new folder among the temporary files, which goes with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& prefix);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The text for the current errno.
std::string errno_text();
// Throws a std::system_error for it.
[[noreturn]] void throw_errno(const char* what);

// Up to max_bytes of a file, also one in /proc. On nullopt, errno says why.
std::optional<std::string> read_file(const std::filesystem::path& path,
                                     std::size_t max_bytes = std::string::npos);

// On false, errno says why.
bool write_all(int fd, std::string_view content);

// With "~" expanded.
std::filesystem::path absolute_from(const std::filesystem::path& base, const std::string& path);

// A file's next content, under a hidden name beside it until it is published. A link is followed.
class Draft {
 public:
  Draft(std::filesystem::path path, std::string_view content);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  // So that it outlasts a power cut. On a busy disk this takes seconds.
  void sync() const;
  void publish() const;

 private:
  void check(bool has_worked) const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  FileDescriptor file_;
};

// A reader, or a crash, sees the old content or the new, never a part.
// For a path that the user named, use OutputFile.
void replace_file(const std::filesystem::path& path, std::string_view content);

// The absolute path that replace_file writes, and whether a file is what a killed call left there.
std::filesystem::path link_target(const std::filesystem::path& path);
bool is_draft_of(const std::filesystem::path& file, const std::filesystem::path& target);

// Makes the file's own folder, and rejects a path that replace_file could not write.
void require_writable(const std::filesystem::path& path);

}  // namespace funnel
