#include "planning/synthetic/photo_set.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/random.hpp"
#include "planning/synthetic/recording.hpp"

namespace funnel::synthetic {

namespace fs = std::filesystem;

namespace {

constexpr const char* kSizesFile = ".sizes";

fs::path photo_path(const fs::path& folder, const SyntheticSpec& spec, int index) {
  return folder / fmt::format("{:06}.{}", index, spec.seconds > 0 ? "wav" : "jpg");
}

[[noreturn]] void fail_to_write(const fs::path& path) {
  throw Error(ErrorKind::failed, fmt::format("cannot write {}: {}", path.string(), errno_text()));
}

void write_photo(const fs::path& folder, const SyntheticSpec& spec, int index) {
  const std::uint64_t seed = mix(spec.seed, static_cast<std::uint64_t>(index));
  const auto content = spec.seconds > 0 ? synthetic_wav(spec.seconds, seed)
                                        : synthetic_jpeg(spec.width, spec.height, seed);
  const fs::path path = photo_path(folder, spec, index);
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file ||
      !write_all(file.get(), {reinterpret_cast<const char*>(content.data()), content.size()})) {
    fail_to_write(path);
  }
  // Starts the disk without waiting for it, which leaves little for the sync at the end.
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void write_photos(const fs::path& folder, const SyntheticSpec& spec, int threads,
                  const std::function<void(int done)>& progress) {
  std::atomic<std::int64_t> next = 0;
  std::atomic<int> done = 0;
  const auto work = [&](bool reports) {
    try {
      for (auto index = next++; index < spec.count; index = next++) {
        write_photo(folder, spec, static_cast<int>(index));
        ++done;
        if (reports) {
          progress(done);
        }
      }
    } catch (...) {
      next = spec.count;  // stops the other threads
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int thread = 1; thread < std::min(threads, spec.count); ++thread) {
    others.push_back(std::async(std::launch::async, work, false));
  }
  work(true);
  for (auto& other : others) {
    other.get();
  }
}

void sync_to_disk(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL is a file system that has nothing to sync.
  if (!file || (fsync(file.get()) != 0 && errno != EINVAL)) {
    fail_to_write(path);
  }
}

// One line per photo, up to the first that is missing.
std::string list_sizes(const fs::path& folder, const SyntheticSpec& spec) {
  std::string sizes;
  for (int index = 0; index < spec.count; ++index) {
    std::error_code error;
    const auto size = fs::file_size(photo_path(folder, spec, index), error);
    if (error) {
      break;
    }
    sizes += fmt::format("{}\n", size);
  }
  return sizes;
}

}  // namespace

void write_set(const fs::path& folder, const SyntheticSpec& spec, int threads,
               const std::function<void(int done)>& progress) {
  write_photos(folder, spec, threads, progress);
  for (int index = 0; index < spec.count; ++index) {
    sync_to_disk(photo_path(folder, spec, index));
    if (index % 256 == 0) {
      progress(spec.count);
    }
  }
  replace_file(folder / kSizesFile, list_sizes(folder, spec));
  sync_to_disk(folder);
}

bool is_intact(const fs::path& folder, const SyntheticSpec& spec) {
  std::error_code error;
  std::int64_t visible = 0;
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    visible += entry->path().filename().string().starts_with('.') ? 0 : 1;
  }
  return visible == spec.count && read_file(folder / kSizesFile) == list_sizes(folder, spec);
}

}  // namespace funnel::synthetic
