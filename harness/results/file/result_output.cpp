#include "results/file/result_output.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "results/file/json_file.hpp"
#include "results/file/result_json.hpp"

namespace funnel {

namespace {

std::string dated_stem(std::string label) {
  std::ranges::replace_if(
      label,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '.' && letter != '_';
      },
      '-');
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return fmt::format("results/{}-{:%Y-%m-%dT%H%M%S}", label.substr(0, 100), local);
}

bool is_result(const std::filesystem::path& file) {
  return is_json_with(file, "/funnel/schema_version");
}

bool is_still_at(const FileDescriptor& file, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

std::string this_process_text() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("process {} on {}", getpid(), host.data());
}

// A handler, unlike SIG_IGN, is not passed on to other programs.
void survive_the_file_size_limit() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {};
  sigaction(SIGXFSZ, &action, nullptr);
}

}  // namespace

ResultOutput::ResultOutput(const std::optional<std::string>& path, const std::string& label) {
  survive_the_file_size_limit();
  const std::string stem = dated_stem(label);
  for (int copy = 1;; ++copy) {
    const std::string name =
        path.value_or(copy == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, copy));
    if (std::error_code error; !path && std::filesystem::exists(name, error)) {
      continue;
    }
    if (std::error_code error; !std::filesystem::exists(link_target(name).parent_path(), error)) {
      new_folder_ = link_target(name).parent_path();
    }
    file_.emplace(name, FileKind{"a result of Funnel's", is_result});
    if (try_to_lock()) {
      return;
    }
    if (path) {
      const std::string holder = read_file(lock_path_, 300).value_or("");
      reject(fmt::format("another run{} is writing {}. Wait for it, or give another -o.",
                         holder.empty() ? "" : " (" + holder + ")", *path));
    }
  }
}

ResultOutput::~ResultOutput() {
  if (lock_ && is_still_at(lock_, lock_path_)) {
    unlink(lock_path_.c_str());
  }
  // If nothing was saved there.
  rmdir(new_folder_.c_str());
}

std::vector<std::string> ResultOutput::leftovers() const {
  std::vector<std::string> paths{lock_path_, new_folder_};
  std::erase(paths, "");
  return paths;
}

// The result itself cannot carry the lock, since each save replaces it.
bool ResultOutput::try_to_lock() {
  const std::filesystem::path target = link_target(path());
  lock_path_ = target.parent_path() / ("." + target.filename().string() + ".lock");
  for (;;) {
    FileDescriptor file(open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) {
      reject(fmt::format("cannot write {}: {}", lock_path_.string(), errno_text()));
    }
    const bool locked = flock(file.get(), LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK) {
      return false;
    }
    // Its last holder may have removed it meanwhile.
    if (locked && !is_still_at(file, lock_path_)) {
      continue;
    }
    lock_ = std::move(file);
    // Some cluster file systems have no locks. Saves stay atomic there.
    if (locked && ftruncate(lock_.get(), 0) == 0) {
      write_all(lock_.get(), this_process_text());
      remove_abandoned_drafts();
    }
    return true;
  }
}

void ResultOutput::remove_abandoned_drafts() const {
  const std::filesystem::path target = link_target(path());
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(target.parent_path(), error)) {
    if (is_draft_of(entry.path(), target)) {
      unlink(entry.path().c_str());
    }
  }
}

// A forgotten --resume must not cost hours of measurements.
void ResultOutput::set_aside_unfinished() const {
  constexpr std::size_t kHeadBytes = 1U << 16U;
  const std::string head = read_file(path(), kHeadBytes).value_or("");
  if (head.find("\n  \"complete\": false,") != std::string::npos) {
    std::string kept = path().string() + ".unfinished";
    std::error_code ignored;
    for (int copy = 2; std::filesystem::exists(kept, ignored); ++copy) {
      kept = fmt::format("{}.unfinished-{}", path().string(), copy);
    }
    replace_file(kept, read_file(path()).value_or(head));
    tell(printable(
        fmt::format("The unfinished sweep in {} is kept as {}, which --resume can continue.\n",
                    path().string(), kept)));
  }
}

void ResultOutput::save(const Result& result) {
  try {
    if (!has_saved_) {
      set_aside_unfinished();
    }
    file_->save(result_json(result));
  } catch (const Error& error) {
    std::error_code ignored;
    const bool has_earlier = has_saved_ && std::filesystem::exists(path(), ignored);
    throw Error(error.kind(),
                error.what() + std::string(has_earlier ? ". It still holds what was last saved, "
                                                         "which --resume can continue."
                                                       : ""));
  }
  has_saved_ = true;
}

}  // namespace funnel
