#include "prepare/estimate.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <cmath>

namespace funnel::prepare {

namespace {

std::optional<double> free_bytes_at(fs::path path) {
  struct statvfs disk{};
  while (statvfs(path.c_str(), &disk) != 0 && path.has_relative_path()) {
    path = path.parent_path();
  }
  // Some network file systems give no size.
  if (disk.f_blocks == 0) {
    return std::nullopt;
  }
  return static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
}

double total_bytes(const Files& files) {
  double bytes = 0;
  for (const SourceFile* file : files) {
    bytes += static_cast<double>(file->bytes);
  }
  return bytes;
}

}  // namespace

std::size_t sample_size(std::size_t images) {
  return std::min(images, std::clamp<std::size_t>(images / 64, 4, 64));
}

std::size_t sample_workers(const Request& request) {
  return std::min<std::size_t>(request.workers, 4);
}

Estimate estimate_run(const Request& request, const std::vector<Outcome::Facts>& sample,
                      const Files& images, const Files& other_files) {
  const double tried = std::max(1.0, static_cast<double>(sample.size()));
  double seconds = 0;
  double mean = 0;
  double mean_square = 0;
  for (const Outcome::Facts& facts : sample) {
    const auto bytes = static_cast<double>(facts.bytes);
    seconds += facts.seconds / tried;
    mean += bytes / tried;
    mean_square += bytes * bytes / tried;
  }
  const double error =
      std::sqrt(std::max(0.0, mean_square - (mean * mean)) / std::max(1.0, tried - 1));
  const auto count = static_cast<double>(images.size());
  const double likely = request.size > 0 ? mean * count : total_bytes(images);
  const double least = request.size > 0 ? 0.8 * std::max(0.0, mean - (3 * error)) * count : likely;
  // Two tar headers and their padding, or half of a block or page.
  const double overhead = request.format == "tar" ? 1792 : 2048;
  const double others = total_bytes(other_files);
  const auto at_once = static_cast<double>(std::min(sample_workers(request), sample.size()));
  // Workers that outnumbered the cores in the sample have already slowed each other there.
  const double parallel =
      std::min(static_cast<double>(request.workers), std::max(request.usable_cores, at_once));
  return {.seconds = seconds * count / parallel,
          .bytes = likely + (overhead * count) + others,
          .least_bytes = least + others,
          .free_bytes = free_bytes_at(request.destination)};
}

}  // namespace funnel::prepare
