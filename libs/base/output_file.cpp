#include "base/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace fs = std::filesystem;

namespace {

fs::path free_name_beside(const fs::path& path) {
  for (int copy = 2;; ++copy) {
    fs::path name = path;
    name.replace_filename(
        fmt::format("{}-{}{}", path.stem().string(), copy, path.extension().string()));
    if (std::error_code ignored; !fs::exists(fs::symlink_status(name, ignored))) {
      return name;
    }
  }
}

}  // namespace

std::string head_of(const fs::path& file, std::size_t bytes) {
  std::string head = to_utf8(read_file(file, bytes).value_or(""));
  std::erase(head, '\r');
  return head;
}

OutputFile::Content::Content(std::string_view text)
    : bytes(text.size()), hash(std::hash<std::string_view>{}(text)) {}

OutputFile::OutputFile(fs::path path, const FileKind& kind) : path_(std::move(path)) {
  require_writable(path_);
  if (std::error_code ignored; fs::exists(path_, ignored)) {
    if (!fs::is_empty(path_, ignored) && !kind.matches(path_)) {
      reject(fmt::format("{} exists, and is not {}. {}", path_.string(), kind.name, kind.remedy));
    }
    known_.emplace(read_file(path_).value_or(""));
  }
}

bool OutputFile::was_taken() const {
  std::error_code ignored;
  return fs::exists(path_, ignored) &&
         (!known_ || !fs::is_regular_file(path_, ignored) ||
          Content(read_file(path_, known_->bytes + 1).value_or("")) != *known_);
}

void OutputFile::save(std::string_view content) {
  while (!try_to_save(content)) {
    const fs::path taken = std::exchange(path_, free_name_beside(path_));
    write_all(STDERR_FILENO,
              printable(fmt::format("Something else wrote {} meanwhile, so Funnel saves to {}.\n",
                                    taken.string(), path_.string())));
  }
  known_.emplace(content);
}

bool OutputFile::try_to_save(std::string_view content) const {
  // A job may clear its output folder.
  std::error_code ignored;
  fs::create_directories(link_target(path_).parent_path(), ignored);
  const Draft draft(path_, content);
  draft.sync();
  // Only now, since the job may have written it during that wait.
  if (was_taken()) {
    return false;
  }
  draft.publish();
  return true;
}

}  // namespace funnel
