// A file that the user named for a command's output. It never replaces a file of another kind.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace funnel {

struct FileKind {
  // "a result of Funnel's".
  std::string name;
  std::function<bool(const std::filesystem::path&)> matches;
  std::string remedy = "Choose another name, or delete it.";
};

// The start of a file as UTF-8 without carriage returns, to tell its kind by.
std::string head_of(const std::filesystem::path& file, std::size_t bytes = 4096);

class OutputFile {
 public:
  // Rejects a path that cannot be written, or whose file is neither empty nor of the kind.
  OutputFile(std::filesystem::path path, const FileKind& kind);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // If something else has written there meanwhile, it moves on to a free name, and says so.
  void save(std::string_view content);

 private:
  // Times and inodes would not do: they change by themselves on a mounted bucket.
  struct Content {
    std::size_t bytes = 0;
    std::size_t hash = 0;
    explicit Content(std::string_view text);
    bool operator==(const Content&) const = default;
  };

  [[nodiscard]] bool was_taken() const;
  [[nodiscard]] bool try_to_save(std::string_view content) const;

  std::filesystem::path path_;
  // What was found there, or last saved.
  std::optional<Content> known_;
};

}  // namespace funnel
