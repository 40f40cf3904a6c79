#include "experiment/doctor/storage_probe.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/clock.hpp"
#include "base/counted_reads.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/url.hpp"
#include "dataset/kinds/path_pattern.hpp"
#include "experiment/doctor/deadline.hpp"
#include "planning/config/dataset_path.hpp"

namespace funnel::doctor {

namespace {

namespace fs = std::filesystem;

constexpr double kListingSeconds = 0.25;
constexpr double kReadingSeconds = 0.3;
constexpr double kStorageAnswerSeconds = 1.3;

// Depth first, and only the start of each folder, so that a dataset's size makes no difference.
std::vector<fs::path> first_files_under(const fs::path& top) {
  constexpr std::size_t kMostFiles = 1000;
  const double deadline = wall_seconds() + kListingSeconds;
  std::vector<fs::path> files;
  std::vector<fs::path> folders{top};
  std::set<fs::path> visited;
  const auto wants_more = [&] {
    // A slow server gets longer to yield its first file.
    return files.size() < kMostFiles &&
           wall_seconds() < deadline + (files.empty() ? 2 * kListingSeconds : 0);
  };
  while (!folders.empty() && wants_more()) {
    std::error_code error;
    const fs::path folder = fs::canonical(folders.back(), error);
    folders.pop_back();
    // A link to a folder above would bring in the dataset's neighbours.
    const bool is_above = folder != top && std::ranges::mismatch(folder, top).in1 == folder.end();
    if (error || is_above || !visited.insert(folder).second) {
      continue;
    }
    std::size_t seen = 0;
    for (fs::directory_iterator entry(folder, error);
         !error && entry != fs::directory_iterator() && ++seen <= kMostFiles && wants_more();
         entry.increment(error)) {
      std::error_code ignored;
      if (entry->path().filename().string().starts_with('.')) {
        continue;
      }
      if (entry->is_directory(ignored)) {
        folders.push_back(entry->path());
      } else if (entry->is_regular_file(ignored)) {
        files.push_back(entry->path());
      }
    }
  }
  return files;
}

struct FileRead {
  std::uint64_t bytes = 0;
  std::uint64_t fetched_bytes = 0;
  double seconds = 0;
  bool is_whole = false;
};

// As disk_read does, but only with the start of a large file: evict it outside the timing, and
// count what the storage then delivers.
FileRead read_evicted(const fs::path& path, double deadline, std::vector<char>& buffer) {
  constexpr off_t kMostBytes = off_t{64} << 20U;
  const double before_open = wall_seconds();
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  FileRead done{.seconds = wall_seconds() - before_open};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    return {};
  }
  // A dirty page cannot be dropped.
  sync_file_range(file.get(), 0, kMostBytes,
                  SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  posix_fadvise(file.get(), 0, kMostBytes, POSIX_FADV_DONTNEED);

  const auto wanted = static_cast<std::uint64_t>(std::min(status.st_size, kMostBytes));
  const std::uint64_t fetched_before = thread_storage_bytes();
  const double start = wall_seconds();
  // Evicting may have taken all the time, and a few pieces are needed for a rate.
  deadline = std::max(deadline, start + (kReadingSeconds / 3));
  while (done.bytes < wanted && wall_seconds() < deadline) {
    const ssize_t got = read(file.get(), buffer.data(), buffer.size());
    if (got <= 0) {
      break;
    }
    done.bytes += static_cast<std::uint64_t>(got);
  }
  done.seconds += wall_seconds() - start;
  done.is_whole = std::cmp_greater_equal(done.bytes, status.st_size);
  done.fetched_bytes = thread_storage_bytes() - fetched_before;
  return done;
}

ReadSample summed(const char* cache_observed, std::vector<FileRead> reads) {
  ReadSample sample{.cache_observed = cache_observed, .files = reads.size()};
  for (const FileRead& one : reads) {
    sample.bytes += one.bytes;
    sample.seconds += one.seconds;
  }
  std::ranges::sort(reads, {}, &FileRead::seconds);
  sample.median_file_seconds = reads[reads.size() / 2].seconds;
  sample.median_is_whole = reads[reads.size() / 2].is_whole;
  return sample;
}

// Files that came from memory are never summed with those that did not.
std::optional<ReadSample> sample_reads(const std::vector<fs::path>& files) {
  std::vector<char> buffer(std::size_t{1} << 20U);
  std::map<std::string, std::vector<FileRead>> by_cache;
  const double deadline = wall_seconds() + kReadingSeconds;
  for (const fs::path& file : files) {
    const FileRead done = read_evicted(file, deadline, buffer);
    if (done.bytes > 0 && done.fetched_bytes >= done.bytes) {
      by_cache["cold"].push_back(done);
    } else if (done.bytes > 0) {
      const bool from_memory = done.fetched_bytes == 0 && storage_reads_are_counted(file.c_str());
      by_cache[from_memory ? "warm" : "unverified"].push_back(done);
    }
    if (wall_seconds() >= deadline) {
      break;
    }
  }
  for (const char* cache : {"cold", "unverified", "warm"}) {
    if (by_cache.contains(cache)) {
      return summed(cache, by_cache[cache]);
    }
  }
  return std::nullopt;
}

StorageProbe probe_without_limit(const std::string& typed_path, const fs::path& root) {
  // The shards of a pattern are sampled through their folder.
  if (is_url(typed_path)) {
    reject("--data times a local disk. For a remote dataset, use funnel run URL.");
  }
  const fs::path location = dataset_location({typed_path, true, "--data"}, {});
  const fs::path path = folder_of_pattern(location).value_or(location);
  const bool is_folder = fs::is_directory(path);
  if (!is_folder && !fs::is_regular_file(path)) {
    reject(fmt::format("--data: {} is neither a folder nor a file.", path.string()));
  }
  if (access(path.c_str(), is_folder ? R_OK | X_OK : R_OK) != 0) {
    const std::string cause = errno_text();
    reject(fmt::format("--data: cannot read {}: {}", path.string(), cause));
  }
  return {
      .path = path,
      .storage = storage_under(path, root),
      .read = sample_reads(is_folder ? first_files_under(fs::canonical(path)) : std::vector{path})};
}

}  // namespace

StorageProbe probe_storage(const std::string& typed_path, const fs::path& root) {
  return answer_within(kStorageAnswerSeconds,
                       [typed_path, root] { return probe_without_limit(typed_path, root); })
      .value_or(StorageProbe{.path = typed_path, .answered = false});
}

std::vector<Warning> storage_findings(const StorageProbe& probe) {
  constexpr double kSlowFileSeconds = 0.01;
  constexpr std::uint64_t kSmallFileBytes = 500'000;
  if (!probe.answered) {
    return {{"storage_silent",
             fmt::format("{} did not answer within {} s. It may be on a dead mount, or on a disk "
                         "that is busy or asleep. Try again.",
                         probe.path, kStorageAnswerSeconds)}};
  }
  if (!probe.read) {
    return {{"nothing_read",
             fmt::format("No readable file with content turned up at the start of {}, so its "
                         "storage was not timed.",
                         probe.path)}};
  }
  if (const ReadSample& read = *probe.read; read.cache_observed != "warm" && read.files >= 5 &&
                                            read.median_file_seconds >= kSlowFileSeconds &&
                                            read.bytes / read.files <= kSmallFileBytes) {
    return {{"slow_reads",
             fmt::format("A small file takes {:.0f} ms to open and read. More readers than cores "
                         "can hide that wait, and so can a few large shards.",
                         read.median_file_seconds * 1000)}};
  }
  return {};
}

}  // namespace funnel::doctor
